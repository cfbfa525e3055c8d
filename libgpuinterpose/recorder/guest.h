// What keeps the library apart from the program: knowing its own calls, never blocking it for good,
// and warning sparingly.
#ifndef GPUI_RECORDER_GUEST_H
#define GPUI_RECORDER_GUEST_H

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>

// The general TLS model may allocate on first use, and costs a call on every use.
#define GPUI_THREAD_LOCAL _Thread_local __attribute__((tls_model("initial-exec")))
#define GPUI_EXPORT __attribute__((visibility("default")))

// Set while this thread works for the library; CUDA calls made then are not the program's.
extern GPUI_THREAD_LOCAL bool gpui_inside;

// Set, besides, while the driver runs the program's call. It may start another profiler there.
extern GPUI_THREAD_LOCAL bool gpui_in_driver;

// Set on a thread whose descriptors are its own, so that 2 is not the program's stderr.
extern GPUI_THREAD_LOCAL bool gpui_private_descriptors;

// Set once the main thread has called pthread_exit, so that the process ends with its last thread.
extern bool gpui_main_thread_left;

// Gives the calling thread an empty table of descriptors of its own, if the kernel allows.
bool gpui_leave_program_descriptors(void);

// In such a table: takes all numbers below this one, so that the next file gets it.
bool gpui_take_descriptors_below(int number);

// The first number that no descriptor may have.
int gpui_descriptor_limit(void);

// Makes room in the program's table for all numbers below this one, and takes none.
void gpui_widen_descriptor_table(int number);

// Before glibc 2.34, a second libpthread would replace the signal handlers that setuid relies on.
bool gpui_can_load_second_libc(void);

// With all signals blocked, so that the program's are never delivered to it.
bool gpui_start_thread(pthread_t *thread, void *(*run)(void *argument), void *argument);

// Past `limit_ns`, unless that is 0, it fails and leaves the thread running.
bool gpui_join_within(pthread_t thread, uint64_t limit_ns);

// Runs `job` on a new thread with such a table and all signals blocked, and waits for it. False,
// and the job is not run, if either cannot be had.
// Past `limit_ns`, unless that is 0, it fails and leaves the job running.
bool gpui_run_apart(void (*job)(void *context), void *context, uint64_t limit_ns);

// For a lock whose holder may call the loader, while this thread may be in a library's constructor
// and so hold the loader's own lock. Gives up after a while, and from then on does not wait.
bool gpui_lock_or_give_up(pthread_mutex_t *lock);

// One line on the stderr that the process started with, if descriptor 2 still is that and has room.
void gpui_warn(const char *format, ...) __attribute__((format(printf, 1, 2)));

#endif
