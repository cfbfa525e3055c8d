#include "libgpuinterpose/samplers/job.h"

#include <string.h>

#include "common/system/recorder_command.h"

uint32_t gpui_job_pid;

bool gpui_is_recorder_name(const char *name) {
    return strcmp(name, GPUI_RECORDER_NAME) == 0 || strcmp(name, GPUI_RECORDER_PARENT_NAME) == 0;
}
