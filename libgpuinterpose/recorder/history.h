// Sums the events that are about to be overwritten into the history of the run.
#ifndef GPUI_RECORDER_HISTORY_H
#define GPUI_RECORDER_HISTORY_H

#include "common/format/history.h"
#include "common/format/trace.h"

void gpui_history_fold(const struct gpui_header *header, const struct gpui_chunk *chunk);

// Fills a chunk with one of its GPUI_HISTORY_PARTS.
void gpui_history_part(size_t number, struct gpui_chunk *chunk);

#endif
