// The job's side of its recorder: starts it, and at the end waits a bounded time for it.
#ifndef GPUI_LIFETIME_RECORDER_LINK_H
#define GPUI_LIFETIME_RECORDER_LINK_H

#include "common/format/trace.h"

// Makes the shared memory and starts the recorder. False, after one warning, if there is no trace.
bool gpui_recorder_start(const struct gpui_header *header);

// These two have the recorder write all that it has, and are safe in a signal handler. After the
// second it goes on, in case the exec fails, unless the new program could then meet it.
void gpui_recorder_before_exit(void);
void gpui_recorder_before_exec(void);

// Under Yama, a process must allow the recorder to see what its threads are blocked in. It can name
// one tracer only, so the program's own choice stands.
void gpui_recorder_allow_tracing(void);
void gpui_note_program_chose_tracer(void);

#endif
