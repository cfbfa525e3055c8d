#include "libgpuinterpose/cuda/driver_state.h"

#include "common/system/cuda_abi.h"
#include "libgpuinterpose/buffers/counting.h"

int gpui_open_captures;
uint64_t gpui_unloads;

void gpui_note_capture_begin(void) {
    __atomic_fetch_add(&gpui_open_captures, 1, __ATOMIC_RELAXED);
    gpui_interrupt_counting();
}

// One that ends in any other way stays counted, which only costs the question.
void gpui_note_capture_end(int result) {
    if (result == GPUI_CU_SUCCESS || result == GPUI_CU_CAPTURE_INVALIDATED ||
        result == GPUI_CU_CAPTURE_UNJOINED) {
        __atomic_fetch_sub(&gpui_open_captures, 1, __ATOMIC_RELAXED);
    }
}

void gpui_note_unload(void) {
    __atomic_fetch_add(&gpui_unloads, 1, __ATOMIC_RELAXED);
    gpui_interrupt_counting();
}
