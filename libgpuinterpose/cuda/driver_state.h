// What the program's calls have done to the driver that changes how later calls are read.
#ifndef GPUI_CUDA_DRIVER_STATE_H
#define GPUI_CUDA_DRIVER_STATE_H

#include <stdbool.h>
#include <stdint.h>

extern int gpui_open_captures;
extern uint64_t gpui_unloads;

// While there is none, no launch pays for asking whether its stream is being captured.
static inline bool gpui_any_capture(void) {
    return __atomic_load_n(&gpui_open_captures, __ATOMIC_RELAXED) != 0;
}

static inline uint64_t gpui_unload_count(void) {
    return __atomic_load_n(&gpui_unloads, __ATOMIC_RELAXED);
}

void gpui_note_capture_begin(void);
void gpui_note_capture_end(int result);
void gpui_note_unload(void);

#endif
