// Copies the shared chunks to the file: full ones, which it frees, and what is new in open ones.
// It reads each byte once, into its own memory, and uses no size before it has bounded it.
#ifndef GPUI_RECORDER_CONSUMER_H
#define GPUI_RECORDER_CONSUMER_H

#include <stdbool.h>

// With `last`, the events for which the file has no room are counted as lost.
void gpui_consume_chunks(bool last);

#endif
