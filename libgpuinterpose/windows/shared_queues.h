// Tells whether the program's streams may share a hardware queue. An event that takes a time holds
// up its whole queue until the work before it has ended. That work then cannot overlap with another
// stream's, and hangs if it awaits that, as a collective may. No event can be taken back, and the
// driver does not tell which streams share, so events end well before any could.
#ifndef GPUI_WINDOWS_SHARED_QUEUES_H
#define GPUI_WINDOWS_SHARED_QUEUES_H

#include "common/format/calls.h"

// Why they may, as a clause about the program; NULL while they cannot. It never changes again.
const char *gpui_why_queues_are_shared(void);

// Once the driver has started, and for each context that is made.
void gpui_queues_note_settings(void);

// Before the first call of each API, and before each that makes a stream.
void gpui_queues_note_call(enum gpui_api_id api);

// Before work goes to it.
void gpui_queues_note_stream(uint64_t stream);

void gpui_queues_forget(void);

#endif
