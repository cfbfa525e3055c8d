// Takes call stacks, and writes each distinct one to the trace once.
#ifndef GPUI_STACKS_STACKS_H
#define GPUI_STACKS_STACKS_H

#include <stdint.h>

// The id of the calling thread's stack, from the program's call outwards; 0 if there is none.
uint32_t gpui_stack_take(void);

void gpui_stacks_forget(void);

#endif
