// The calls that recur in a program's loop, as a sequence of signatures with running totals. The
// scan keeps it, so that finding and timing steps decodes no call again.
#ifndef GPUI_ANALYSIS_SCAN_CALL_LOG_H
#define GPUI_ANALYSIS_SCAN_CALL_LOG_H

#include "tools/analysis/scan/calls.h"
#include "tools/analysis/scan/coverage.h"
#include "tools/analysis/scan/table.h"
#include "tools/trace/span_log.h"
#include "tools/trace/word_index.h"

enum {
    GPUI_LOGGED_ID_BITS = 22, // of a tid, which Linux keeps within that, and of a correlation id
    GPUI_LOGGED_ID_MASK = (1 << GPUI_LOGGED_ID_BITS) - 1,
    // A detail has from its lowest bit what changes most: the kind, the correlation id and the tid.
    GPUI_LOGGED_KIND_BITS = 64 - 2 * GPUI_LOGGED_ID_BITS,
    GPUI_MAX_LOGGED_KINDS = 1 << GPUI_LOGGED_KIND_BITS,
    // In place of a correlation id, a run has its units and its copies, and a wait after runs has
    // their content.
    GPUI_RUN_COPY_BITS = 7,
    GPUI_MAX_RUN_COPIES = (1 << GPUI_RUN_COPY_BITS) - 1,
    GPUI_MAX_RUN_UNITS = GPUI_LOGGED_ID_MASK >> GPUI_RUN_COPY_BITS,
};

struct gpui_call_kind {
    uint64_t signature; // the same in every run of the program, and odd
    uint64_t name;      // of the kernel; else gpui_copy_key
    uint64_t device;
    enum gpui_op op;
    bool submits;
    bool waits;
    bool counts; // as a unit of work
    bool is_run; // of any calls (call_runs.h)
    bool stalls; // such a run was held up throughout
};

struct gpui_call_log {
    struct gpui_span_log calls;
    GPUI_MAP(struct gpui_call_kind) kinds;
    uint64_t length;      // all its units of work, which are:
    enum gpui_kind unit;  // launches; copies or allocations, in a program that hardly launches
    bool has_exact_waits; // it has runs, and hardly any of its waits was placed evenly
    uint64_t waits;       // these two: of a log of runs; those after work,
    uint64_t waited_ns;   // and the time in all
    const struct gpui_windows_seen *only_in; // NULL unless it has the calls of windows alone
};

static inline bool gpui_is_unit(const struct gpui_call_log *log, enum gpui_op op,
                                const struct gpui_call *call) {
    return log->unit == GPUI_CALL_ALLOC
               ? gpui_op_kind(op) == GPUI_CALL_ALLOC
               : gpui_call_submits(op, call) && gpui_op_kind(op) <= log->unit;
}

struct gpui_call_log gpui_call_log_start(struct gpui_process *process,
                                         const struct gpui_windows_seen *windows);
// Returns whether the call is a unit of work.
bool gpui_call_log_add(struct gpui_call_log *log, enum gpui_op op, const struct gpui_call *call);
// These three are the parts of that. The first two give the number of a kind; runs of one kind and
// another `age` have the same signature.
uint64_t gpui_kind_of_call(struct gpui_call_log *log, enum gpui_op op,
                           const struct gpui_call *call);
uint64_t gpui_run_kind(struct gpui_call_log *log, struct gpui_call_kind kind, uint64_t age);

static inline void gpui_log_entry(struct gpui_call_log *log, struct gpui_interval when,
                                  uint64_t kind, uint64_t tid, uint64_t correlation) {
    uint64_t ids = tid << GPUI_LOGGED_ID_BITS | (correlation & GPUI_LOGGED_ID_MASK);
    uint64_t detail = ids << GPUI_LOGGED_KIND_BITS | kind;
    gpui_span_log_add(&log->calls, (struct gpui_logged_span){when.start_ns, when.end_ns, detail});
}

void gpui_call_log_finish(struct gpui_call_log *log, const struct gpui_names *names,
                          const struct gpui_table *kernels, const uint64_t *devices,
                          size_t device_count);
void gpui_call_log_free(struct gpui_call_log *log);

uint64_t gpui_launch_signature(const char *kernel_name);

// Totals up to and including a call. The difference of two describes the stretch between them.
struct gpui_position {
    uint64_t length;  // units of work
    uint64_t content; // the sum of their signatures
    uint64_t copies;
    uint64_t waits;
    uint64_t blocked_ns;
    uint64_t time_ns;
};

struct gpui_sequence {
    const struct gpui_call_log *log;
    uint64_t only_tid; // 0: every thread
    struct gpui_span_reader reader;
    // Of the latest call:
    const struct gpui_call_kind *kind;
    uint64_t tid;
    uint64_t correlation;
    uint64_t units;
    uint64_t end_ns;
    struct gpui_position position;
};

// Set `log`, and leave the rest zero. False at the end.
GPUI_ALWAYS_INLINE bool gpui_sequence_next(struct gpui_sequence *sequence) {
    sequence->reader.log = &sequence->log->calls;
    const struct gpui_logged_span *call = NULL;
    do {
        if (!(call = gpui_span_peek(&sequence->reader))) {
            return false;
        }
        sequence->reader.next++;
        sequence->tid = call->detail >> (GPUI_LOGGED_KIND_BITS + GPUI_LOGGED_ID_BITS);
    } while (sequence->only_tid && sequence->tid != sequence->only_tid);
    const struct gpui_call_kind *kind =
        &sequence->log->kinds.items[call->detail % GPUI_MAX_LOGGED_KINDS];
    uint64_t correlation = call->detail >> GPUI_LOGGED_KIND_BITS & GPUI_LOGGED_ID_MASK;
    uint64_t duration_ns = call->end_ns - call->start_ns;
    struct gpui_position *position = &sequence->position;
    sequence->units = kind->counts;
    bool stalls = kind->submits && duration_ns >= GPUI_STALLED_CALL_NS;
    if (kind->is_run) {
        sequence->units = correlation >> GPUI_RUN_COPY_BITS;
        position->copies += correlation & GPUI_MAX_RUN_COPIES;
        stalls = kind->stalls;
    } else if (sequence->log->has_exact_waits) {
        position->content += correlation;
    }
    position->length += sequence->units;
    position->content += sequence->units * kind->signature;
    position->copies += gpui_op_kind(kind->op) == GPUI_CALL_COPY;
    position->waits += kind->waits;
    position->blocked_ns += kind->waits || stalls ? duration_ns : 0;
    position->time_ns = call->start_ns;
    sequence->kind = kind;
    sequence->correlation = correlation;
    sequence->end_ns = call->end_ns;
    return true;
}

#endif
