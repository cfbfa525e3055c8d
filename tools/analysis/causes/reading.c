#include "tools/analysis/causes/reading.h"

#include <math.h>

// Traffic is counted at other moments than steps are, and the trace's own pages are part of it.
static double beyond_variation(double ratio) {
    return ratio > GPUI_ALIKE_RATIO ? ratio : 1;
}

struct gpui_reading gpui_explain_reading(const struct gpui_excess *excess) {
    double asked = beyond_variation(gpui_ratio(GPUI_NOW(excess, storage.traffic.asked_bytes),
                                               GPUI_BEFORE(excess, storage.traffic.asked_bytes)));
    double read_bytes = GPUI_NOW(excess, storage.traffic.read_bytes);
    double read_before_bytes = GPUI_BEFORE(excess, storage.traffic.read_bytes);
    // A job that made no read calls before, and makes them now, has simply started to read.
    double newly_asked_bytes = fmax(0, GPUI_GROWTH(excess, storage.traffic.asked_bytes)) *
                               (GPUI_BEFORE(excess, storage.traffic.asked_bytes) <= 0 || asked > 1);
    double due_bytes = fmin(read_bytes, read_before_bytes + newly_asked_bytes);
    double evicted_bytes = read_bytes > GPUI_ALIKE_RATIO * due_bytes ? read_bytes - due_bytes : 0;
    double all_bytes = read_bytes + GPUI_NOW(excess, storage.traffic.written_bytes);
    double before_bytes = read_before_bytes + GPUI_BEFORE(excess, storage.traffic.written_bytes);
    double more_bytes = all_bytes - evicted_bytes > GPUI_ALIKE_RATIO * before_bytes
                            ? all_bytes - evicted_bytes - before_bytes
                            : 0;
    double blocked_ns = GPUI_NOW(excess, storage.blocked_ns);
    double grown_ns = GPUI_GROWTH(excess, storage.blocked_ns);
    // More of its own traffic costs the baseline's time for a byte, or else its share of today's.
    double byte_ns = fmin(gpui_ratio(blocked_ns, all_bytes),
                          GPUI_BEFORE(excess, storage.blocked_ns) > 0 &&
                                  excess->ledger->sums.storage.others_share > 0
                              ? gpui_ratio(GPUI_BEFORE(excess, storage.blocked_ns), before_bytes)
                              : INFINITY);
    // The kernel counts as a memory stall the wait for a page that it had evicted lately.
    double evicted = fmin(1, gpui_ratio(fmax(blocked_ns * gpui_ratio(evicted_bytes, all_bytes),
                                             GPUI_GROWTH(excess, conditions.memory_stall_ns)),
                                        grown_ns));
    return (struct gpui_reading){evicted,
                                 fmin(1 - evicted, gpui_ratio(more_bytes * byte_ns, grown_ns))};
}
