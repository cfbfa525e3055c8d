// Measures how a job's copies to and from the host coincided with others' in the same direction.
#ifndef GPUI_ANALYSIS_LEDGER_CONTENTION_LINK_H
#define GPUI_ANALYSIS_LEDGER_CONTENTION_LINK_H

#include "tools/analysis/host/overlap.h"
#include "tools/analysis/ledger/contention/untraced_clients.h"
#include "tools/analysis/scan/timeline.h"

// One direction of one GPU of a traced neighbour.
struct gpui_link_rival {
    struct gpui_host_process *host_process;
    const struct gpui_device *device;
    enum gpui_direction direction;
    struct gpui_overlap copies;
    double latest_ns;
    bool same_gpu; // as the latest copy
    bool guessed;  // from its calls, since it has no GPU times
};

// What copies lost against their fastest runs, or by waiting to start.
struct gpui_link_loss {
    double traced_ns;    // while a traced process copied on the same GPU
    double other_gpu_ns; // or on another, which may hang off the same switch
    double untraced_ns;  // while an untraced one had a context
};

// With no GPU times: the waits that had large copies in their backlog.
struct gpui_link_waits {
    double bytes;
    double all_ns;
    double copies_only_ns;
    double overlapped_ns; // with a traced process's, the same way on the same GPU
    double lost_ns;       // the others' fair share of that
    double untraced_ns;   // of the rest of copies_only_ns: while an untraced one had a context
};

struct gpui_link_sums {
    double bytes[GPUI_DIRECTIONS];
    double time_ns[GPUI_DIRECTIONS];
    double overlapped_ns; // with traced copies on the same GPU
    double other_gpu_overlapped_ns;
    double beside_untraced_ns;
    double
        beyond_share_ns; // what they took beyond their fastest, and a fair share does not explain
    struct gpui_link_loss stretched;
    struct gpui_link_loss queued;
    struct gpui_link_waits waits;
};

// The first five are to be set, and the rest starts as zeros.
struct gpui_link_contention {
    const struct gpui_profile *profile;
    const struct gpui_machine *machine; // may be NULL
    const struct gpui_process_table *process_table;
    struct gpui_link_sums *sums;
    struct gpui_uses *uses;
    GPUI_ARRAY(struct gpui_link_rival) rivals;
    bool knows_rivals;
    double queued_ns; // what the next copy has waited to start
};

// Segments come in order. Returns what this one lost.
double gpui_link_contention_add(struct gpui_link_contention *contention,
                                const gpui_untraced_clients *untraced,
                                const struct gpui_segment *segment);

// Whether its copies show the marks of an untraced process's.
bool gpui_met_untraced_copies(const struct gpui_link_sums *link);

#endif
