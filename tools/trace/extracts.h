// The few stretches of a trace that its neighbours ask about. They are drawn out once, or else each
// of N processes would decode the traces of all N.
#ifndef GPUI_TRACE_EXTRACTS_H
#define GPUI_TRACE_EXTRACTS_H

#include "tools/trace/span_log.h"

struct gpui_process;
struct gpui_extracts;

// Reads the process, and fills its logs through gpui_extracted_log.
typedef void gpui_extractor(struct gpui_process *process);

// For an extractor: the one of its logs that has this key, made on demand.
struct gpui_span_log *gpui_extracted_log(struct gpui_extracts *extracts, uint64_t key);

// Runs the extractor unless it has been run, and gives that log; NULL if it made none.
const struct gpui_span_log *gpui_extract(struct gpui_extracts *extracts, gpui_extractor *extractor,
                                         uint64_t key);

// The same, but it leaves a process that another worker is at. Workers that do this first for all
// the processes that they need share the work, where they would wait in line.
void gpui_extract_unless_busy(struct gpui_extracts *extracts, gpui_extractor *extractor);

struct gpui_extracts *gpui_extracts_new(struct gpui_process *process);
void gpui_extracts_free(struct gpui_extracts *extracts);

#endif
