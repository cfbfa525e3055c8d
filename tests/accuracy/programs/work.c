#include "tests/accuracy/programs/work.h"

#include <errno.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <time.h>
#include <unistd.h>

enum {
    // Work is counted in dependent operations, not in time, so that an interruption delays it.
    ROUNDS_PER_US = 500,
    PAGE_BYTES = 4096,
};

void fail(const char *what) {
    perror(what);
    _exit(1);
}

void announce(const char *word) {
    puts(word);
    fflush(stdout);
}

void start_thread(void *(*run)(void *), void *argument) {
    pthread_t thread;
    errno = pthread_create(&thread, NULL, run, argument);
    require(errno == 0, "pthread_create");
    pthread_detach(thread);
}

char *allocate(size_t size_bytes) {
    size_t rounded_bytes = (size_bytes / PAGE_BYTES + 1) * PAGE_BYTES;
    char *memory = aligned_alloc(PAGE_BYTES, rounded_bytes);
    require(memory != NULL, "aligned_alloc");
    return memset(memory, 1, rounded_bytes);
}

int64_t now_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * NS_PER_SECOND + now.tv_nsec;
}

void sleep_until(int64_t time_ns) {
    struct timespec time = {time_ns / NS_PER_SECOND, time_ns % NS_PER_SECOND};
    clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &time, NULL);
}

// Phases follow the host's clock, so that all threads and children keep them together.
void sit_out_off_phase(long on_ms, long off_ms) {
    if (off_ms > 0) {
        int64_t period_ns = (on_ms + off_ms) * NS_PER_MS;
        int64_t time_ns = now_ns();
        if (time_ns % period_ns >= on_ms * NS_PER_MS) {
            sleep_until(time_ns - time_ns % period_ns + period_ns);
        }
    }
}

static void compute(long us) {
    uint64_t value = 1;
    for (long round = 0; round < us * ROUNDS_PER_US; round++) {
        value = (value ^ (value >> 7)) * 0x9e3779b97f4a7c15U;
    }
    __asm__ volatile("" : : "r"(value));
}

static void read_file(struct host_worker *worker, long size_bytes) {
    if (worker->offset_bytes + size_bytes > worker->file_bytes) {
        worker->offset_bytes = 0;
    }
    ssize_t got = pread(worker->file, worker->buffer, (size_t)size_bytes, worker->offset_bytes);
    require(got == size_bytes, "pread");
    worker->offset_bytes += size_bytes;
}

static int connect_to_server(long port) {
    struct sockaddr_in address = {.sin_family = AF_INET,
                                  .sin_port = htons((uint16_t)port),
                                  .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    int server = socket(AF_INET, SOCK_STREAM, 0);
    require(server >= 0, "socket");
    require(connect(server, (struct sockaddr *)&address, sizeof address) == 0, "connect");
    return server;
}

static void fetch(struct host_worker *worker, int64_t size_bytes) {
    require(send(worker->socket, &size_bytes, sizeof size_bytes, MSG_NOSIGNAL) > 0, "send");
    require(recv(worker->socket, worker->buffer, (size_t)size_bytes, MSG_WAITALL) == size_bytes,
            "recv");
}

void open_host_worker(struct host_worker *worker, const struct host_work *work) {
    long buffer_mib = 2 * work->memcpy_mib + work->direct_mib + work->cached_mib;
    *worker = (struct host_worker){.work = *work, .file = -1, .socket = -1};
    worker->buffer = allocate((size_t)(buffer_mib * MIB + work->fetch_kib * KIB));
    if (work->direct_mib || work->cached_mib) {
        require(work->file != NULL, "--file");
        worker->file = open(work->file, O_RDONLY | (work->direct_mib ? O_DIRECT : 0));
        require(worker->file >= 0, "open");
        worker->file_bytes = lseek(worker->file, 0, SEEK_END);
    }
    if (work->fetch_kib) {
        worker->socket = connect_to_server(work->port);
    }
}

void do_host_work(struct host_worker *worker) {
    const struct host_work *work = &worker->work;
    size_t memcpy_bytes = (size_t)work->memcpy_mib * MIB;
    compute(work->host_us);
    memcpy(worker->buffer, worker->buffer + memcpy_bytes, memcpy_bytes);
    if (worker->file >= 0) {
        read_file(worker, (work->direct_mib + work->cached_mib) * MIB);
    }
    if (worker->socket >= 0) {
        fetch(worker, work->fetch_kib * KIB);
    }
}
