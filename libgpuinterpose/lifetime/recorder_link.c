#include "libgpuinterpose/lifetime/recorder_link.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/system/clock.h"
#include "libgpuinterpose/buffers/shared.h"
#include "libgpuinterpose/lifetime/spawn.h"
#include "libgpuinterpose/support/warn.h"

// A recorder that does not get on for this long is stopped, or its disk is. It finishes the trace
// by itself if it can go on later.
#define SILENCE_LIMIT_NS (500 * GPUI_MS)
// Enough to write the whole pool to a slow disk.
#define ANSWER_LIMIT_NS (2 * GPUI_SECOND)
#define LOOK_NS (20 * GPUI_MS)
#define REAPING_LOOK_NS (GPUI_MS / 2)

enum answer {
    ANSWERED,
    SILENT,
    GONE,
};

static int memory_id;
static int recorder_pid;
static int parent_pid; // 0: the recorder has no parent in the job
static int tracer_chosen_by;

// Once it has shown a sign of life the memory tells, since its pid may be a zombie's, or reused.
static bool is_gone(void) {
    bool has_attached = __atomic_load_n(&gpui_shared->requests.heartbeat, __ATOMIC_RELAXED);
    return (has_attached && !gpui_shared_has_other_users(memory_id)) ||
           (recorder_pid > 0 && kill(recorder_pid, 0) != 0 && errno == ESRCH);
}

static enum answer ask(void) {
    struct gpui_requests *requests = &gpui_shared->requests;
    uint32_t number = __atomic_add_fetch(&requests->asked, 1, __ATOMIC_SEQ_CST);
    gpui_ring_doorbell();
    uint64_t start_ns = gpui_now_ns();
    uint64_t heard_ns = start_ns;
    for (uint32_t heartbeat = 0;;) {
        bool gone = is_gone();
        uint32_t answered = __atomic_load_n(&requests->answered, __ATOMIC_ACQUIRE);
        if (answered >= number || __atomic_load_n(&requests->closed, __ATOMIC_ACQUIRE)) {
            return ANSWERED;
        }
        uint64_t now_ns = gpui_now_ns();
        uint32_t latest = __atomic_load_n(&requests->heartbeat, __ATOMIC_RELAXED);
        heard_ns = latest != heartbeat ? now_ns : heard_ns;
        heartbeat = latest;
        if (gone || now_ns > heard_ns + SILENCE_LIMIT_NS || now_ns > start_ns + ANSWER_LIMIT_NS) {
            return gone ? GONE : SILENT;
        }
        gpui_wait_on(&requests->answered, answered, LOOK_NS);
    }
}

// Through syscall, since waiting and sleeping are cancellation points.
static void reap_parent(void) {
    uint64_t until_ns = gpui_now_ns() + SILENCE_LIMIT_NS;
    while (parent_pid && syscall(SYS_wait4, parent_pid, NULL, WNOHANG | __WCLONE, NULL) == 0 &&
           gpui_now_ns() < until_ns) {
        gpui_wait_on(&(uint32_t){0}, 0, REAPING_LOOK_NS);
    }
    parent_pid = 0;
}

void gpui_note_program_chose_tracer(void) {
    __atomic_store_n(&tracer_chosen_by, getpid(), __ATOMIC_RELAXED);
}

void gpui_recorder_allow_tracing(void) {
    if (recorder_pid > 0 && __atomic_load_n(&tracer_chosen_by, __ATOMIC_RELAXED) != getpid()) {
        syscall(SYS_prctl, PR_SET_PTRACER, (long)recorder_pid, 0L, 0L, 0L);
    }
}

// Returns an errno, or 0.
static int spawn(void) {
    static struct gpui_recorder_command command;
    static char library[PATH_MAX];
    static char job[64];
    static char memory[64];
    snprintf(job, sizeof job, GPUI_JOB_VARIABLE "=%d", getpid());
    snprintf(memory, sizeof memory, GPUI_MEMORY_VARIABLE "=%d", memory_id);
    if (!gpui_find_mapped_file((uintptr_t)spawn, library) || access(library, R_OK) != 0 ||
        !gpui_make_recorder_command(&command, GPUI_RECORDER_NAME, library,
                                    (const char *[]){job, memory, NULL})) {
        return errno;
    }
    parent_pid = gpui_spawn_recorder(&command);
    recorder_pid = __atomic_load_n(&gpui_shared->recorder_pid, __ATOMIC_ACQUIRE);
    return gpui_shared->spawn_error;
}

bool gpui_recorder_start(const struct gpui_header *header) {
    recorder_pid = 0;
    parent_pid = 0;
    memory_id = gpui_shared_create(header);
    if (memory_id < 0) {
        gpui_warn("cannot share memory with a recorder: %s; the program runs untraced",
                  strerror(errno));
        return false;
    }
    int error = spawn();
    if (error) {
        gpui_warn("cannot start the recorder: %s; the program runs untraced", strerror(error));
    } else {
        gpui_recorder_allow_tracing();
        if (ask() != GONE && !__atomic_load_n(&gpui_shared->requests.closed, __ATOMIC_ACQUIRE)) {
            return true;
        }
        gpui_warn_of_recorder("the recorder ended as it started; the program runs untraced");
    }
    reap_parent();
    recorder_pid = 0;
    gpui_shared_forget();
    return false;
}

static enum answer ask_and_warn(void) {
    enum answer answer = ask();
    if (answer == GONE) {
        gpui_warn_of_recorder("the recorder was killed; the trace ends there");
    } else if (answer == SILENT) {
        gpui_warn_of_recorder("the recorder does not answer: it was stopped or killed, or its disk "
                              "has stalled; the trace lacks its end until the recorder goes on");
    }
    gpui_pass_on_warning();
    return answer;
}

void gpui_recorder_before_exit(void) {
    __atomic_store_n(&gpui_shared->requests.closing, true, __ATOMIC_RELAXED);
    if (ask_and_warn() != SILENT) {
        reap_parent();
    }
}

// A parent that outlived the exec would keep the old program's memory, and end with a SIGCHLD.
void gpui_recorder_before_exec(void) {
    __atomic_store_n(&gpui_shared->requests.closing, parent_pid != 0, __ATOMIC_RELAXED);
    if (ask_and_warn() == SILENT && parent_pid && recorder_pid > 0) {
        kill(recorder_pid, SIGKILL);
    }
    reap_parent();
}
