// What to type, for the launcher that started a job.
#ifndef GPUI_OUTPUT_ADVICE_LAUNCHERS_H
#define GPUI_OUTPUT_ADVICE_LAUNCHERS_H

#include "tools/trace/process.h"

// Says how to give each rank this many cores. False, with nothing said, if there is no launcher.
bool gpui_advise_unbinding(const struct gpui_process *process, int cores, char **advice);

// Says how to run it on these NUMA nodes.
void gpui_advise_nodes(const struct gpui_process *process, const char *nodes, char **advice);

#endif
