#include "tests/unit/support/turns.h"

#include "tests/unit/support/trace_builder.h"

struct turns gpu_turns(uint64_t place, uint64_t job_processes) {
    return (struct turns){2200 * GPUI_US, 137 * GPUI_US, job_processes, place, 0};
}

struct turns core_turns(uint64_t place, uint64_t job_processes) {
    return (struct turns){3 * GPUI_MS, 0, job_processes, place, 0};
}

struct turn turn_from(struct turns turns, uint64_t time_ns) {
    uint64_t until_ns = turns.until_ns ? turns.until_ns : UINT64_MAX;
    if (turns.job_processes < 2 || time_ns >= until_ns) {
        return (struct turn){time_ns, UINT64_MAX};
    }
    uint64_t slot_ns = turns.turn_ns + turns.switch_ns;
    uint64_t round_ns = turns.job_processes * slot_ns;
    uint64_t start_ns = time_ns - (time_ns - START_NS) % round_ns + turns.place * slot_ns;
    if (start_ns + turns.turn_ns <= time_ns) {
        start_ns += round_ns;
    }
    uint64_t end_ns = start_ns + turns.turn_ns;
    return (struct turn){gpui_min(gpui_max(start_ns, time_ns), until_ns),
                         end_ns < until_ns ? end_ns : UINT64_MAX};
}

uint64_t turns_finish_ns(struct turns turns, uint64_t start_ns, uint64_t work_ns) {
    struct turn turn = turn_from(turns, start_ns);
    while (work_ns > turn.end_ns - turn.start_ns) {
        work_ns -= turn.end_ns - turn.start_ns;
        turn = turn_from(turns, turn.end_ns);
    }
    return turn.start_ns + work_ns;
}

uint64_t turns_held_ns(struct turns turns, uint64_t start_ns, uint64_t end_ns) {
    uint64_t held_ns = 0;
    while (start_ns < end_ns) {
        struct turn turn = turn_from(turns, start_ns);
        held_ns += gpui_between(turn.start_ns, gpui_min(turn.end_ns, end_ns));
        start_ns = turn.end_ns;
    }
    return held_ns;
}
