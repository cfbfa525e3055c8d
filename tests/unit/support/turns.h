// Says when one of several jobs has a GPU or a core that they use in equal turns.
#ifndef GPUI_UNIT_TURNS_H
#define GPUI_UNIT_TURNS_H

#include <stdint.h>

// All zeros: the job has it all the time.
struct turns {
    uint64_t turn_ns;
    uint64_t switch_ns; // after each turn, nobody has it for this long
    uint64_t job_processes;
    uint64_t place;    // this job's, from 0
    uint64_t until_ns; // when the others leave; 0: never
};

// Turns as long as those measured on an H100, and as Linux gives busy threads.
struct turns gpu_turns(uint64_t place, uint64_t job_processes);
struct turns core_turns(uint64_t place, uint64_t job_processes);

struct turn {
    uint64_t start_ns;
    uint64_t end_ns;
};

// What is left of the job's turn at that time, or else its next turn.
struct turn turn_from(struct turns turns, uint64_t time_ns);

// When work that is ready at `start_ns` is done.
uint64_t turns_finish_ns(struct turns turns, uint64_t start_ns, uint64_t work_ns);

uint64_t turns_held_ns(struct turns turns, uint64_t start_ns, uint64_t end_ns);

#endif
