#include "tools/output/live/screen.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

#include "common/system/clock.h"

// The alternate screen, with no cursor.
#define ENTER "\x1b[?1049h\x1b[?25l"
#define LEAVE "\x1b[0m\x1b[?25h\x1b[?1049l"
#define HOME "\x1b[H"
#define CLEAR_LINE "\x1b[2K"
#define CLEAR_BELOW "\x1b[J"

enum {
    DEFAULT_COLUMNS = 80,
    DEFAULT_ROWS = 24,
};

static const int leavings[] = {SIGHUP,  SIGINT,  SIGQUIT, SIGTERM, SIGPIPE, SIGALRM, SIGUSR1,
                               SIGUSR2, SIGXCPU, SIGABRT, SIGSEGV, SIGBUS,  SIGTSTP};

static volatile sig_atomic_t is_entered;
static volatile sig_atomic_t has_keys;
static volatile sig_atomic_t must_redraw;
static struct termios modes_before;

// A terminal that does not control this process has no foreground to be out of.
static bool is_in_foreground(int descriptor) {
    pid_t group = tcgetpgrp(descriptor);
    return group <= 0 || group == getpgrp();
}

static void leave(void) {
    if (is_entered) {
        is_entered = write(STDOUT_FILENO, LEAVE, strlen(LEAVE)) < 0;
    }
    if (has_keys) {
        tcsetattr(STDIN_FILENO, TCSANOW, &modes_before);
        has_keys = false;
    }
}

static void enter(void) {
    if (!has_keys && is_in_foreground(STDIN_FILENO) &&
        tcgetattr(STDIN_FILENO, &modes_before) == 0) {
        struct termios modes = modes_before;
        modes.c_lflag &= ~(tcflag_t)(ICANON | ECHO);
        modes.c_cc[VMIN] = 1;
        has_keys = true;
        tcsetattr(STDIN_FILENO, TCSANOW, &modes);
    }
    if (!is_entered) {
        is_entered = true;
        fputs(ENTER, stdout);
    }
}

static void ask_to_redraw(int signal_number) {
    (void)signal_number;
    must_redraw = true;
}

// Does what the signal would have done. Only after a suspension does it return.
static void leave_for(int signal_number) {
    int error = errno;
    leave();
    struct sigaction own;
    sigaction(signal_number, &(struct sigaction){.sa_handler = SIG_DFL}, &own);
    sigset_t just_this;
    sigemptyset(&just_this);
    sigaddset(&just_this, signal_number);
    sigprocmask(SIG_UNBLOCK, &just_this, NULL);
    raise(signal_number);
    sigaction(signal_number, &own, NULL);
    must_redraw = true;
    errno = error;
}

bool gpui_has_screen(void) {
    const char *terminal = getenv("TERM");
    return isatty(STDOUT_FILENO) && terminal && terminal[0] && strcmp(terminal, "dumb") != 0;
}

size_t gpui_screen_columns(void) {
    struct winsize size = {0};
    ioctl(STDOUT_FILENO, TIOCGWINSZ, &size);
    return size.ws_col ? size.ws_col : SIZE_MAX;
}

void gpui_screen_open(void) {
    setvbuf(stdout, NULL, _IOFBF, 0); // a frame at a time does not flicker
    atexit(leave);
    struct sigaction action = {.sa_handler = leave_for, .sa_flags = SA_RESTART};
    for (size_t i = 0; i < GPUI_COUNT_OF(leavings); i++) {
        struct sigaction before;
        if (sigaction(leavings[i], NULL, &before) == 0 && before.sa_handler == SIG_DFL) {
            sigaction(leavings[i], &action, NULL);
        }
    }
    action.sa_handler = ask_to_redraw;
    sigaction(SIGWINCH, &action, NULL);
    sigaction(SIGCONT, &action, NULL);
}

static sigset_t block(int signal_number, int other) {
    sigset_t blocked;
    sigset_t before;
    sigemptyset(&blocked);
    sigaddset(&blocked, signal_number);
    sigaddset(&blocked, other);
    sigprocmask(SIG_BLOCK, &blocked, &before);
    return before;
}

void gpui_screen_draw(const struct gpui_live_snapshot *snapshot, const char *alert) {
    // After a suspension, the rest of a frame would land on the shell's screen.
    sigset_t before = block(SIGTSTP, SIGWINCH);
    must_redraw = false;
    if (is_in_foreground(STDOUT_FILENO)) {
        struct winsize size = {0};
        ioctl(STDOUT_FILENO, TIOCGWINSZ, &size);
        enter();
        fputs(HOME CLEAR_LINE, stdout);
        // The last row is left for the cursor, since a line that ended there would scroll.
        gpui_text_snapshot(snapshot,
                           (struct gpui_page){size.ws_col ? size.ws_col : DEFAULT_COLUMNS,
                                              (size.ws_row ? size.ws_row : DEFAULT_ROWS) - 1U,
                                              "\n" CLEAR_LINE, alert});
        fputs(CLEAR_BELOW, stdout);
        fflush(stdout);
    }
    sigprocmask(SIG_SETMASK, &before, NULL);
}

// A terminal that has hung up ends it too.
static bool reads_quit(void) {
    char key = 0;
    return read(STDIN_FILENO, &key, 1) != 1 || key == 'q' || key == 'Q';
}

enum gpui_waking gpui_screen_wait(uint64_t until_ns) {
    sigset_t before = block(SIGCONT, SIGWINCH); // none may come between the test and the wait
    bool quits = false;
    do {
        struct pollfd keys = {has_keys ? STDIN_FILENO : -1, POLLIN, 0};
        struct timespec left = gpui_timespec(gpui_between(gpui_now_ns(), until_ns));
        quits = !must_redraw && ppoll(&keys, 1, &left, &before) > 0 && reads_quit();
    } while (!quits && !must_redraw && gpui_now_ns() < until_ns);
    sigprocmask(SIG_SETMASK, &before, NULL);
    if (quits) {
        return GPUI_USER_QUITS;
    }
    return must_redraw ? GPUI_MUST_REDRAW : GPUI_TIME_IS_UP;
}
