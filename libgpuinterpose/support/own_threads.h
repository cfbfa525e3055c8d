// Starts and joins the library's threads.
#ifndef GPUI_SUPPORT_OWN_THREADS_H
#define GPUI_SUPPORT_OWN_THREADS_H

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>

// Set once the main thread has called pthread_exit, so that the process ends with its last thread.
extern bool gpui_main_thread_left;

// With all signals blocked, so that the program's are never delivered to it.
bool gpui_start_thread(pthread_t *thread, void *(*run)(void *argument), void *argument);

// Past `limit_ns`, unless that is 0, it fails and leaves the thread running.
bool gpui_join_within(pthread_t thread, uint64_t limit_ns);

#endif
