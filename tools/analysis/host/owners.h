// Decides what a person would stop or move: a worker belongs to the process that started it.
#ifndef GPUI_ANALYSIS_HOST_OWNERS_H
#define GPUI_ANALYSIS_HOST_OWNERS_H

#include "tools/analysis/host/host_process.h"

// `unnamed` gets the kernel's threads.
void gpui_find_owners(const gpui_host_processes *all, struct gpui_host_process *job,
                      struct gpui_host_process *unnamed);

#endif
