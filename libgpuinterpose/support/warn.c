#include "libgpuinterpose/support/warn.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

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

// Settings and paths are quoted in warnings, and a terminal would obey their C0 and C1 characters.
static void blank_controls(char *text) {
    for (unsigned char *at = (unsigned char *)text; *at; at++) {
        if (at[0] == 0xc2 && at[1] >= 0x80 && at[1] < 0xa0) {
            at[0] = at[1] = '?';
        } else if (*at < 0x20 || *at == 0x7f) {
            *at = '?';
        }
    }
}

void gpui_warn(const char *format, ...) {
    char message[768] = "gpuinterpose: ";
    size_t size = strlen(message);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message + size, sizeof message - size, format, arguments);
    va_end(arguments);
    blank_controls(message);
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
