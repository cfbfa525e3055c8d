// Decides what a person would stop or move: a worker belongs to the process that started it.
#ifndef GPUI_ANALYSIS_HOST_OWNERS_H
#define GPUI_ANALYSIS_HOST_OWNERS_H

#include "tools/analysis/host/process_table.h"

void gpui_find_owners(struct gpui_process_table *table);

#endif
