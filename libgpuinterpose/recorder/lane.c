#include "libgpuinterpose/recorder/lane.h"

#include <pthread.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "libgpuinterpose/recorder/file.h"

static struct gpui_lane *all_lanes;
GPUI_THREAD_LOCAL struct gpui_lane *gpui_own_lane;
static pthread_once_t exit_key_once = PTHREAD_ONCE_INIT;
static pthread_key_t exit_key;
static bool has_exit_key;

static void release_at_thread_exit(void *unused) {
    (void)unused;
    if (gpui_own_lane) {
        gpui_lane_end_polling(gpui_own_lane);
        __atomic_store_n(&gpui_own_lane->holder, 0, __ATOMIC_RELEASE);
        gpui_own_lane = NULL;
    }
}

static void make_exit_key(void) {
    has_exit_key = pthread_key_create(&exit_key, release_at_thread_exit) == 0;
}

static struct gpui_lane *claim(uint32_t tid) {
    struct gpui_lane *lane = __atomic_load_n(&all_lanes, __ATOMIC_ACQUIRE);
    for (; lane; lane = lane->next) {
        uint32_t none = 0;
        if (__atomic_compare_exchange_n(&lane->holder, &none, tid, false, __ATOMIC_ACQUIRE,
                                        __ATOMIC_RELAXED)) {
            lane->tid = tid;
            return lane;
        }
    }
    lane = calloc(1, sizeof *lane);
    if (lane) {
        lane->holder = tid;
        lane->tid = tid;
        lane->random = tid;
        while (!__atomic_compare_exchange_n(&all_lanes, &lane->next, lane, false, __ATOMIC_RELEASE,
                                            __ATOMIC_RELAXED)) {
        }
    }
    return lane;
}

struct gpui_lane *gpui_lane_acquire(void) {
    if (!gpui_own_lane) {
        gpui_own_lane = claim((uint32_t)syscall(SYS_gettid));
        pthread_once(&exit_key_once, make_exit_key);
        if (has_exit_key) {
            pthread_setspecific(exit_key, gpui_own_lane);
        }
    }
    return gpui_own_lane;
}

void gpui_lane_abandon_own(void) {
    if (gpui_own_lane &&
        __atomic_load_n(&gpui_own_lane->in_call_until_ns, __ATOMIC_RELAXED) == UINT64_MAX) {
        gpui_lane_leave(gpui_own_lane);
        gpui_file_count_dropped(gpui_own_lane->open_kind, 1);
    }
}

void gpui_lane_keep_polling(struct gpui_lane *lane, const union gpui_fields *query) {
    lane->poll = *query;
    lane->polling = true;
    gpui_lane_publish_polling(lane);
}

void gpui_lane_publish_polling(struct gpui_lane *lane) {
    const struct gpui_call *loop = &lane->poll.call;
    uint64_t end_ns = gpui_span_end(loop->span);
    __atomic_store_n(&lane->in_call_until_ns, loop->count > 1 ? end_ns + GPUI_MAX_POLL_GAP_NS : 0,
                     __ATOMIC_RELAXED);
    if (lane->writer.chunk) {
        lane->writer.chunk->header.open_polls =
            loop->count < UINT32_MAX ? (uint32_t)loop->count : UINT32_MAX;
        lane->writer.chunk->header.last_ns = end_ns;
    }
}

void gpui_lane_end_polling(struct gpui_lane *lane) {
    if (lane->polling) {
        lane->polling = false;
        gpui_lane_record(lane, GPUI_CALL_SYNC, &lane->poll);
    }
}

void gpui_lane_flush_own(void) {
    if (gpui_own_lane) {
        gpui_lane_end_polling(gpui_own_lane);
    }
}

const struct gpui_lane *gpui_lane_of(uint32_t tid) {
    const struct gpui_lane *lane = __atomic_load_n(&all_lanes, __ATOMIC_ACQUIRE);
    while (lane && __atomic_load_n(&lane->holder, __ATOMIC_RELAXED) != tid) {
        lane = lane->next;
    }
    return lane;
}

void gpui_lanes_forget(void) {
    all_lanes = NULL;
    gpui_own_lane = NULL;
}
