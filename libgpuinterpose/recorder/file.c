#include "libgpuinterpose/recorder/file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/system/clock.h"
#include "common/system/folders.h"
#include "libgpuinterpose/recorder/guest.h"
#include "libgpuinterpose/recorder/history.h"

// With no chunk to be had, every event would otherwise try the disk again.
#define GROWTH_RETRY_NS (250 * GPUI_MS)

enum {
    // Disk space is reserved before it is written, since a full disk under a mapping is SIGBUS.
    MIN_GROWTH_CHUNKS = 8,
    MAX_GROWTH_CHUNKS = 32,
    MAX_NAME_TRIES = 10000,
    // Mapped pages count as the program's memory, so they are let go after this many chunks.
    RESIDENT_CHUNKS = 128,
    // A smaller file, as on a full disk, has no chunks to spare for a history.
    MIN_CHUNKS_FOR_HISTORY = 4,
    MAX_CHUNKS_AHEAD = 32,
    POPULATE_FOR_WRITING = 23, // madvise's, since Linux 5.14
};

struct gpui_header *gpui_file_header;

// No descriptor is kept, so the program can close or reuse any number.
static struct {
    pthread_mutex_t lock;
    char path[PATH_MAX];
    dev_t device;
    ino_t inode;
    struct gpui_chunk *chunks;
    size_t max_chunks;
    size_t reserved_chunks;
    size_t used_chunks;
    uint64_t sequence;
    uint64_t trimmed_at;     // that number
    uint64_t prepared_at;    // the same
    uint64_t prepared_until; // the number that the last chunk made ready will get
    uint32_t *retired;       // a ring of full chunks, oldest first
    size_t retired_first;
    size_t retired_count;
    uint64_t dropped_early[GPUI_EVENT_KINDS]; // before there was a file to count them in
    uint64_t retry_ns;
    int growth_error;
    bool warned;
} file = {.lock = PTHREAD_MUTEX_INITIALIZER};

static size_t bytes_for(size_t chunks) {
    return GPUI_HEADER_BYTES + chunks * GPUI_CHUNK_BYTES;
}

// Growing past the process's file size limit would raise SIGXFSZ.
static int reserve(int descriptor, size_t from_bytes, size_t to_bytes) {
    struct rlimit limit;
    if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && to_bytes > limit.rlim_cur) {
        return EFBIG;
    }
    int error = EINTR;
    while (error == EINTR) {
        error = posix_fallocate(descriptor, (off_t)from_bytes, (off_t)(to_bytes - from_bytes));
    }
    return error;
}

static int open_new(const char *folder, const struct gpui_header *header) {
    const char *slash = strrchr(header->executable, '/');
    const char *program = slash ? slash + 1 : "process";
    for (int attempt = 0; attempt < MAX_NAME_TRIES; attempt++) {
        char serial[16] = "";
        if (attempt) {
            snprintf(serial, sizeof serial, ".%d", attempt);
        }
        int length = snprintf(file.path, sizeof file.path, "%s/%.64s.%u%s" GPUI_TRACE_SUFFIX,
                              folder, program + strspn(program, "."), header->pid, serial);
        if (length >= (int)sizeof file.path) {
            errno = ENAMETOOLONG;
            return -1;
        }
        int descriptor = open(file.path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
        if (descriptor >= 0 || errno != EEXIST) {
            return descriptor;
        }
    }
    return -1;
}

static int map_new(int descriptor, const struct gpui_header *header) {
    struct stat status;
    if (fstat(descriptor, &status) != 0) {
        return errno;
    }
    int error = reserve(descriptor, 0, GPUI_HEADER_BYTES);
    if (error) {
        return error;
    }
    file.retired = calloc(file.max_chunks, sizeof *file.retired);
    if (!file.retired) {
        return ENOMEM;
    }
    size_t size = bytes_for(file.max_chunks);
    char *mapping = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
    if (mapping == MAP_FAILED) {
        return errno;
    }
    memcpy(mapping, header, sizeof *header);
    file.device = status.st_dev;
    file.inode = status.st_ino;
    file.chunks = (struct gpui_chunk *)(void *)(mapping + GPUI_HEADER_BYTES);
    __atomic_store_n(&gpui_file_header, (struct gpui_header *)(void *)mapping, __ATOMIC_RELEASE);
    for (int kind = 0; kind < GPUI_EVENT_KINDS; kind++) {
        gpui_file_count_dropped((enum gpui_kind)kind,
                                __atomic_load_n(&file.dropped_early[kind], __ATOMIC_RELAXED));
    }
    return 0;
}

bool gpui_file_create(const char *folder, uint64_t max_bytes, const struct gpui_header *header) {
    char absolute[PATH_MAX];
    file.max_chunks = (max_bytes - GPUI_HEADER_BYTES) / GPUI_CHUNK_BYTES;
    int descriptor = gpui_make_folder(folder, absolute) ? open_new(absolute, header) : -1;
    int error = descriptor < 0 ? errno : map_new(descriptor, header);
    if (descriptor >= 0) {
        close(descriptor);
        if (error) {
            unlink(file.path);
        }
    }
    if (error) {
        gpui_warn("cannot write a trace in %s: %s; the program runs untraced", folder,
                  strerror(error));
    }
    return !error;
}

const char *gpui_file_path(void) {
    return file.path;
}

static bool is_own_file(const struct stat *status) {
    return status->st_ino == file.inode && status->st_dev == file.device;
}

static bool is_gone(void) {
    struct stat status;
    return lstat(file.path, &status) == 0 ? !is_own_file(&status)
                                          : errno == ENOENT || errno == ENOTDIR;
}

void gpui_file_warn_of_trouble(void) {
    if (gpui_private_descriptors || __atomic_load_n(&file.warned, __ATOMIC_RELAXED)) {
        return;
    }
    bool gone = is_gone();
    int error = __atomic_load_n(&file.growth_error, __ATOMIC_RELAXED);
    if (!(gone || error) || __atomic_exchange_n(&file.warned, true, __ATOMIC_RELAXED)) {
        return;
    }
    if (gone) {
        gpui_warn("%s was deleted or moved; the program runs on, and no other trace is made",
                  file.path);
    } else {
        gpui_warn("cannot grow %s: %s; its oldest events give way", file.path, strerror(error));
    }
}

// Takes less where there is not room for all.
static int reserve_chunks(int descriptor) {
    size_t step = file.reserved_chunks / 4;
    step = step < MIN_GROWTH_CHUNKS ? MIN_GROWTH_CHUNKS : step;
    step = step > MAX_GROWTH_CHUNKS ? MAX_GROWTH_CHUNKS : step;
    size_t left = file.max_chunks - file.reserved_chunks;
    int error = 0;
    for (step = step < left ? step : left; step; step /= 2) {
        error = reserve(descriptor, bytes_for(file.reserved_chunks),
                        bytes_for(file.reserved_chunks + step));
        if (!error) {
            file.reserved_chunks += step;
            break;
        }
    }
    return error;
}

static void open_and_reserve(void *result) {
    int *error = result;
    int descriptor = open(file.path, O_RDWR | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    *error = errno;
    if (descriptor >= 0) {
        struct stat status;
        bool same = fstat(descriptor, &status) == 0 && is_own_file(&status);
        *error = same ? reserve_chunks(descriptor) : ESTALE;
        close(descriptor);
    }
}

// Among the program's descriptors, the file could take the number of a closed stdout and be written
// to, or take the number that another thread expects.
static void grow(bool needed_now) {
    if (file.retry_ns && gpui_now_ns() < file.retry_ns) {
        return;
    }
    int error = 0;
    if (gpui_private_descriptors || !gpui_run_apart(open_and_reserve, &error, 0)) {
        open_and_reserve(&error);
    }
    if (error && needed_now) {
        file.retry_ns = gpui_now_ns() + GROWTH_RETRY_NS;
        __atomic_store_n(&file.growth_error, error, __ATOMIC_RELAXED);
        gpui_file_warn_of_trouble();
    }
}

static struct gpui_chunk *reclaim_oldest(void) {
    struct gpui_chunk *chunk = &file.chunks[file.retired[file.retired_first]];
    file.retired_first = (file.retired_first + 1) % file.max_chunks;
    file.retired_count--;
    gpui_history_fold(gpui_file_header, chunk);
    __atomic_store_n(&chunk->header.magic, 0, __ATOMIC_RELAXED);
    // A reader that sees any new content must see this too; no store orders those that follow it.
    __atomic_thread_fence(__ATOMIC_RELEASE);
    for (int kind = 0; kind < GPUI_EVENT_KINDS; kind++) {
        gpui_file_count_dropped((enum gpui_kind)kind, chunk->header.counts[kind]);
    }
    if (chunk->header.last_ns > gpui_file_header->overwritten_until_ns) {
        gpui_file_header->overwritten_until_ns = chunk->header.last_ns;
    }
    return chunk;
}

static void begin_chunk(struct gpui_chunk *chunk, bool for_names) {
    chunk->header = (struct gpui_chunk_header){
        .sequence = ++file.sequence, .first_ns = UINT64_MAX, .holds_names = for_names};
    __atomic_store_n(&chunk->header.magic, GPUI_CHUNK_MAGIC, __ATOMIC_RELEASE);
}

static void keep_history(void) {
    while (gpui_history_needs_chunk() && file.retired_count >= MIN_CHUNKS_FOR_HISTORY) {
        struct gpui_chunk *chunk = reclaim_oldest();
        begin_chunk(chunk, true);
        gpui_history_give_chunk(chunk);
    }
    gpui_history_publish();
}

// The file keeps what was written, and a page that is written again comes back by itself.
static void trim(void) {
    if (file.sequence >= file.trimmed_at + RESIDENT_CHUNKS) {
        file.trimmed_at = file.sequence;
        madvise(gpui_file_header, bytes_for(file.used_chunks), MADV_DONTNEED);
        gpui_file_warn_of_trouble(); // a file at its bound is not opened again
    }
}

struct gpui_chunk *gpui_file_swap_chunk(struct gpui_chunk *full, bool for_names) {
    // open and close are cancellation points, and a cancelled thread would keep the lock.
    int cancel_state = 0;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    pthread_mutex_lock(&file.lock);
    if (full && !full->header.holds_names) {
        size_t last = (file.retired_first + file.retired_count++) % file.max_chunks;
        file.retired[last] = (uint32_t)(full - file.chunks);
    }
    if (file.used_chunks == file.reserved_chunks && file.used_chunks < file.max_chunks) {
        grow(true);
    }
    struct gpui_chunk *chunk = NULL;
    if (file.used_chunks < file.reserved_chunks) {
        chunk = &file.chunks[file.used_chunks++];
    } else if (file.retired_count) {
        chunk = reclaim_oldest();
        keep_history();
    }
    if (chunk) {
        begin_chunk(chunk, for_names);
    }
    trim();
    pthread_mutex_unlock(&file.lock);
    pthread_setcancelstate(cancel_state, NULL);
    return chunk;
}

// The chunk that will be handed out after `later` others, or NULL.
static struct gpui_chunk *upcoming(size_t later) {
    size_t unused = file.reserved_chunks - file.used_chunks;
    if (later < unused) {
        return &file.chunks[file.used_chunks + later];
    }
    bool reused = file.reserved_chunks == file.max_chunks && later - unused < file.retired_count;
    return reused
               ? &file.chunks[file.retired[(file.retired_first + later - unused) % file.max_chunks]]
               : NULL;
}

void gpui_file_work_ahead(void) {
    struct gpui_chunk *chunks[MAX_CHUNKS_AHEAD];
    size_t count = 0;
    pthread_mutex_lock(&file.lock);
    size_t wanted = 2 * (file.sequence - file.prepared_at);
    wanted = wanted < MAX_CHUNKS_AHEAD ? wanted : MAX_CHUNKS_AHEAD;
    file.prepared_at = file.sequence;
    if (file.used_chunks + wanted > file.reserved_chunks &&
        file.reserved_chunks < file.max_chunks) {
        grow(false);
    }
    size_t ready = file.prepared_until > file.sequence ? file.prepared_until - file.sequence : 0;
    for (; ready < wanted && (chunks[count] = upcoming(ready)); ready++) {
        count++;
    }
    file.prepared_until = file.sequence + ready;
    pthread_mutex_unlock(&file.lock);
    uintptr_t page_bytes = (uintptr_t)getpagesize();
    for (size_t i = 0; i < count; i++) {
        uintptr_t skew = (uintptr_t)chunks[i] % page_bytes;
        madvise((char *)chunks[i] - skew, GPUI_CHUNK_BYTES + skew, POPULATE_FOR_WRITING);
    }
}

void gpui_file_count_dropped(enum gpui_kind kind, uint64_t count) {
    struct gpui_header *header = __atomic_load_n(&gpui_file_header, __ATOMIC_ACQUIRE);
    __atomic_fetch_add(header ? &header->dropped[kind] : &file.dropped_early[kind], count,
                       __ATOMIC_RELAXED);
}

void gpui_file_forget(void) {
    gpui_file_header = NULL;
    gpui_history_forget();
    memset(&file, 0, sizeof file);
    pthread_mutex_init(&file.lock, NULL);
}
