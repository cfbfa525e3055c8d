#include "libgpuinterpose/recorder/guest.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <gnu/libc-version.h>
#include <limits.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "common/system/clock.h"

// Starting CUPTI takes a fraction of this, even from a cold disk.
#define LOCK_LIMIT_NS (3 * GPUI_SECOND)

// From the kernel's interface, which older headers lack.
enum {
    CLOSE_RANGE_CALL = 436,
    CLOSE_RANGE_AND_UNSHARE = 2,
};

GPUI_THREAD_LOCAL bool gpui_inside;
GPUI_THREAD_LOCAL bool gpui_in_driver;
GPUI_THREAD_LOCAL bool gpui_private_descriptors;
bool gpui_main_thread_left;

bool gpui_leave_program_descriptors(void) {
    if (syscall(CLOSE_RANGE_CALL, 0U, ~0U, CLOSE_RANGE_AND_UNSHARE) == 0) {
        return true;
    }
    // Before Linux 5.9. The copies must go, or they would hold the program's pipes open.
    if (access("/proc/thread-self/fd", R_OK) != 0 || unshare(CLONE_FILES) != 0) {
        return false;
    }
    close(STDIN_FILENO); // makes room, should the table be full
    DIR *copies = opendir("/proc/thread-self/fd");
    for (const struct dirent *entry; copies && (entry = readdir(copies));) {
        int descriptor = (int)strtol(entry->d_name, NULL, 10);
        if (entry->d_name[0] != '.' && descriptor != dirfd(copies)) {
            close(descriptor);
        }
    }
    if (copies) {
        closedir(copies);
    }
    return true;
}

bool gpui_take_descriptors_below(int number) {
    int filler = open("/", O_PATH | O_CLOEXEC);
    while (filler >= 0 && filler < number - 1) {
        filler = dup(filler);
    }
    return filler >= 0;
}

int gpui_descriptor_limit(void) {
    struct rlimit limit;
    bool is_low = getrlimit(RLIMIT_NOFILE, &limit) == 0 && limit.rlim_cur < INT_MAX;
    return is_low ? (int)limit.rlim_cur : INT_MAX;
}

// The kernel widens the table before it finds that there is nothing to copy.
void gpui_widen_descriptor_table(int number) {
    syscall(SYS_dup3, INT_MAX, number - 1, 0);
}

bool gpui_can_load_second_libc(void) {
    return strverscmp(gnu_get_libc_version(), "2.34") >= 0;
}

bool gpui_start_thread(pthread_t *thread, void *(*run)(void *argument), void *argument) {
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    bool started = pthread_create(thread, NULL, run, argument) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return started;
}

bool gpui_join_within(pthread_t thread, uint64_t limit_ns) {
    struct timespec deadline = gpui_timespec(gpui_clock_ns(CLOCK_REALTIME) + limit_ns);
    int cancel_state = 0;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    int error =
        limit_ns ? pthread_timedjoin_np(thread, NULL, &deadline) : pthread_join(thread, NULL);
    pthread_setcancelstate(cancel_state, NULL);
    if (error) {
        pthread_detach(thread);
    }
    return !error;
}

struct errand {
    void (*job)(void *context);
    void *context;
    bool done;
};

static void *run_errand(void *argument) {
    struct errand *errand = argument;
    gpui_inside = true;
    gpui_private_descriptors = gpui_leave_program_descriptors();
    if (gpui_private_descriptors) {
        errand->job(errand->context);
        errand->done = true;
    }
    return NULL;
}

bool gpui_run_apart(void (*job)(void *context), void *context, uint64_t limit_ns) {
    // In the last thread's exit handlers, the end of a new thread would start a second exit.
    if (__atomic_load_n(&gpui_main_thread_left, __ATOMIC_ACQUIRE)) {
        return false;
    }
    struct errand *errand = malloc(sizeof *errand);
    if (!errand) {
        return false;
    }
    *errand = (struct errand){job, context, false};
    pthread_t thread;
    if (gpui_start_thread(&thread, run_errand, errand) && !gpui_join_within(thread, limit_ns)) {
        return false; // the errand stays the thread's
    }
    bool done = errand->done;
    free(errand);
    return done;
}

bool gpui_lock_or_give_up(pthread_mutex_t *lock) {
    static GPUI_THREAD_LOCAL bool gave_up;
    struct timespec deadline =
        gpui_timespec(gpui_clock_ns(CLOCK_REALTIME) + (gave_up ? 0 : LOCK_LIMIT_NS));
    gave_up = pthread_mutex_timedlock(lock, &deadline) != 0;
    return !gave_up;
}

static struct {
    bool is_noted;
    bool was_open;
    struct stat file;
} first_stderr;

// A descriptor that closes on exec was not inherited: an earlier constructor opened it.
__attribute__((constructor)) static void note_first_stderr(void) {
    if (!first_stderr.is_noted) {
        int saved_errno = errno;
        first_stderr.was_open =
            fcntl(STDERR_FILENO, F_GETFD) == 0 && fstat(STDERR_FILENO, &first_stderr.file) == 0;
        first_stderr.is_noted = true;
        errno = saved_errno;
    }
}

// Any other file with descriptor 2 may hold the program's data. A full pipe, or a terminal that is
// stopped, would block the program.
static bool stderr_takes_warning(void) {
    note_first_stderr();
    struct stat file;
    struct pollfd room = {.fd = STDERR_FILENO, .events = POLLOUT};
    return first_stderr.was_open && fstat(STDERR_FILENO, &file) == 0 &&
           file.st_dev == first_stderr.file.st_dev && file.st_ino == first_stderr.file.st_ino &&
           poll(&room, 1, 0) == 1 && room.revents == POLLOUT;
}

// A pipe with no reader, or a log at the file size limit, answers a write with a fatal signal.
// A terminal may stop a background job that writes, unless SIGTTOU is blocked.
static void write_unsignalled(const char *text, size_t size) {
    sigset_t raised;
    sigset_t mask;
    sigset_t pending;
    sigemptyset(&raised);
    sigaddset(&raised, SIGPIPE);
    sigaddset(&raised, SIGXFSZ);
    sigaddset(&raised, SIGTTOU);
    pthread_sigmask(SIG_BLOCK, &raised, &mask);
    sigpending(&pending);
    if (write(STDERR_FILENO, text, size) < 0 && (errno == EPIPE || errno == EFBIG)) {
        int ours = errno == EPIPE ? SIGPIPE : SIGXFSZ;
        sigemptyset(&raised);
        sigaddset(&raised, ours);
        if (!sigismember(&pending, ours)) {
            sigtimedwait(&raised, NULL, &(struct timespec){0});
        }
    }
    pthread_sigmask(SIG_SETMASK, &mask, NULL);
}

void gpui_warn(const char *format, ...) {
    if (gpui_private_descriptors) {
        return;
    }
    char message[768] = "gpuinterpose: ";
    size_t size = strlen(message);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message + size, sizeof message - size, format, arguments);
    va_end(arguments);
    size = strlen(message);
    message[size++] = '\n';
    // Not through the program's stderr stream, whose buffer and lock are the program's.
    int cancel_state = 0;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    if (stderr_takes_warning()) {
        write_unsignalled(message, size);
    }
    pthread_setcancelstate(cancel_state, NULL);
}
