// The kinds of host work that a job and its neighbours share. Any failure ends the program.
#ifndef ACCURACY_WORK_H
#define ACCURACY_WORK_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    KIB = 1024,
    MIB = 1024 * 1024,
    NS_PER_US = 1000,
    NS_PER_MS = 1000000,
    NS_PER_SECOND = 1000000000,
};

// What one round does, in this order. A zero leaves that part out.
struct host_work {
    long host_us;
    long memcpy_mib;
    long direct_mib; // of the file, past the page cache
    long cached_mib; // of the file, through the page cache
    long fetch_kib;  // from the server on this loopback port
    long port;
    const char *file;
};

// One thread's buffers and descriptors, which last as long as the process.
struct host_worker {
    struct host_work work;
    char *buffer;
    int file;
    int64_t file_bytes;
    int64_t offset_bytes;
    int socket;
};

_Noreturn void fail(const char *what);

static inline void require(bool holds, const char *what) {
    if (!holds) {
        fail(what);
    }
}

// Tells the runner how far the program has come.
void announce(const char *word);
void start_thread(void *(*run)(void *), void *argument);
// Page-aligned, and already faulted in.
char *allocate(size_t size_bytes);

int64_t now_ns(void);
void sleep_until(int64_t time_ns);
// Returns at once in an on phase, else when the next begins.
void sit_out_off_phase(long on_ms, long off_ms);

void open_host_worker(struct host_worker *worker, const struct host_work *work);
void do_host_work(struct host_worker *worker);

#endif
