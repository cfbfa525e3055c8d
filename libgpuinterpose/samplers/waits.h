// Tells what a sleeping thread is blocked on, from the system call that /proc shows it in. It never
// touches the file or socket itself, which could block the sampler too.
#ifndef GPUI_SAMPLERS_WAITS_H
#define GPUI_SAMPLERS_WAITS_H

#include "common/format/samples.h"

struct gpui_blocker {
    enum gpui_wait wait;
    uint32_t on;        // text
    uint64_t call_hash; // with this, an answer serves again while the thread is in a like call
    uint64_t found_ns;
    enum gpui_wait on_sockets; // the thread's last wait on a socket that could be looked up
};

// `call` is the text of the thread's syscall file, and `before` its last answer.
struct gpui_blocker gpui_find_blocker(const char *folder, char state, const char *call,
                                      struct gpui_blocker before);

// The same for another process in state D, of which only a disk is named.
struct gpui_blocker gpui_find_disk(const char *folder, const char *call);

#endif
