// The process that the recorder watches.
#ifndef GPUI_SAMPLERS_JOB_H
#define GPUI_SAMPLERS_JOB_H

#include <stdbool.h>
#include <stdint.h>

// 0: none, so only the host is sampled. Set once, before any sampler runs.
extern uint32_t gpui_job_pid;

// Whether a process of this name is some job's recorder, which is neither a worker nor a neighbour.
bool gpui_is_recorder_name(const char *name);

#endif
