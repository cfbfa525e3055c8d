// Frees, in a forked child, the lock that dl_iterate_phdr takes. glibc renews the loader's other
// locks there, but not this one. So a child forked while another thread takes a stack would hang at
// its first dlopen, and a fork cannot wait for a thread that has lost its core.
#ifndef GPUI_STACKS_LOADER_LOCK_H
#define GPUI_STACKS_LOADER_LOCK_H

#include <stdbool.h>

// If this fails, the library must not take that lock for its stacks.
bool gpui_loader_lock_find(void);

void gpui_loader_lock_renew(void);

#endif
