#include "tools/analysis/scan/turns.h"

#include <math.h>

#include "tools/analysis/scan/calls.h"

#define DEFAULT_TURN_NS (2100.0 * GPUI_US)
#define DEFAULT_SWITCH_NS (130.0 * GPUI_US)

// A shorter gap has no room for two switches.
#define MIN_AWAY_NS (150 * GPUI_US)

// The driver's turns are all alike. Gaps whose quartiles differ by more have another reason.
#define MAX_TURN_SPREAD 1.1

enum {
    MIN_SAMPLES = 16
};

void gpui_count_turns(struct gpui_turn_counter *counter, struct gpui_span work,
                      uint64_t submitted_ns) {
    uint64_t idle_from_ns = counter->busy_until_ns;
    counter->busy_until_ns = gpui_max(idle_from_ns, gpui_span_end(work));
    if (!submitted_ns || submitted_ns > idle_from_ns) {
        counter->turn_start_ns = 0;
    } else if (work.start_ns >= idle_from_ns + MIN_AWAY_NS) {
        gpui_durations_add(&counter->aways, work.start_ns - idle_from_ns);
        if (counter->turn_start_ns) {
            gpui_durations_add(&counter->turns, idle_from_ns - counter->turn_start_ns);
        }
        counter->turn_start_ns = work.start_ns;
    }
}

struct gpui_turns gpui_measure_turns(struct gpui_turn_counter *counter) {
    struct gpui_turns turns = {.turn_ns = DEFAULT_TURN_NS, .switch_ns = DEFAULT_SWITCH_NS};
    turns.short_away_ns = gpui_away_ns(&turns, 1);
    if (counter->aways.count >= MIN_SAMPLES) {
        turns.short_away_ns = gpui_durations_percentile_ns(&counter->aways, 0.25);
        turns.long_away_ns = gpui_durations_percentile_ns(&counter->aways, 0.9);
    }
    // A turn that ends inside a kernel is not seen, and makes the next look longer.
    double turn_ns = gpui_durations_percentile_ns(&counter->turns, 0.25);
    double switches_ns = turns.short_away_ns - turn_ns;
    // Only a busy rival's turns are as long as the job's own.
    if (counter->turns.count >= MIN_SAMPLES && switches_ns > 0 &&
        gpui_durations_percentile_ns(&counter->turns, 0.5) < MAX_TURN_SPREAD * turn_ns &&
        switches_ns < turn_ns / 2) {
        turns.turn_ns = turn_ns;
        turns.switch_ns = fmax(switches_ns, MIN_AWAY_NS) / 2;
    }
    gpui_durations_free(&counter->turns);
    gpui_durations_free(&counter->aways);
    return turns;
}
