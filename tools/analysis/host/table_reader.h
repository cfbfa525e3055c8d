// Fills a process table from the samples of a host's traces.
#ifndef GPUI_ANALYSIS_HOST_TABLE_READER_H
#define GPUI_ANALYSIS_HOST_TABLE_READER_H

#include "tools/analysis/host/process_table.h"

struct gpui_process_table gpui_read_process_table(const struct gpui_profile *profile,
                                                  const gpui_processes *neighbours,
                                                  struct gpui_interval span);

#endif
