// Tells the library's own calls from the program's, and keeps the two from waiting for each other.
#ifndef GPUI_SUPPORT_REENTRY_H
#define GPUI_SUPPORT_REENTRY_H

#include <pthread.h>
#include <stdbool.h>

// The general TLS model may allocate on first use, and costs a call on every use.
#define GPUI_THREAD_LOCAL _Thread_local __attribute__((tls_model("initial-exec")))
#define GPUI_EXPORT __attribute__((visibility("default")))

// Set while this thread works for the library; CUDA calls made then are not the program's.
extern GPUI_THREAD_LOCAL bool gpui_inside;

// Set, besides, while the driver runs the program's call. It may start another profiler there.
extern GPUI_THREAD_LOCAL bool gpui_in_driver;

// Set where the library's file runs as the recorder, and so has no program around it.
extern bool gpui_is_recorder;

// For a lock whose holder may call the loader, while this thread may be in a library's constructor
// and so hold the loader's own lock. Gives up after a while, and from then on does not wait.
bool gpui_lock_or_give_up(pthread_mutex_t *lock);

#endif
