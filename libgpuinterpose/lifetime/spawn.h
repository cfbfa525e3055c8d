// Starts the recorder so that the job never meets it in wait or SIGCHLD, and copies no memory.
//
// A child that has no exit signal is hidden from both, but exec gives it one. So such a child
// starts the recorder. As a rule it then ends, and the recorder goes to init. Where the recorder
// would go to the job instead, that child stays as its parent. It shares the job's memory, and so
// ends as soon as the job or the recorder does.
#ifndef GPUI_LIFETIME_SPAWN_H
#define GPUI_LIFETIME_SPAWN_H

#include "common/system/recorder_command.h"

// Leaves the recorder's pid, or an error, in the shared memory. Returns the pid of a parent that
// stays, which is to be reaped with __WCLONE; or 0.
int gpui_spawn_recorder(const struct gpui_recorder_command *command);

#endif
