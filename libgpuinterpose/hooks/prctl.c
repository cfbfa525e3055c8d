// Interposes prctl, to learn two things that Linux does not tell: that the program has named a
// tracer, and, for its descendants, that it has become a subreaper.
#include <dlfcn.h>
#include <errno.h>
#include <stdarg.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "common/system/dynamic.h"
#include "libgpuinterpose/lifetime/reapers.h"
#include "libgpuinterpose/lifetime/recorder_link.h"
#include "libgpuinterpose/support/reentry.h"

static int (*next_prctl)(int option, ...);

// At load, because prctl is called between fork and exec, where dlsym cannot be.
__attribute__((constructor)) static void bind_prctl(void) {
    (void)GPUI_BIND(next_prctl, RTLD_NEXT, "prctl");
}

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
GPUI_EXPORT GPUI_UNSANITIZED int prctl(int option, ...) {
    va_list rest;
    va_start(rest, option);
    unsigned long a = va_arg(rest, unsigned long);
    unsigned long b = va_arg(rest, unsigned long);
    unsigned long c = va_arg(rest, unsigned long);
    unsigned long d = va_arg(rest, unsigned long);
    va_end(rest);
    int result =
        next_prctl ? next_prctl(option, a, b, c, d) : (int)syscall(SYS_prctl, option, a, b, c, d);
    if (result == 0 && option == PR_SET_PTRACER) {
        gpui_note_program_chose_tracer();
    } else if (result == 0 && option == PR_SET_CHILD_SUBREAPER) {
        int saved_errno = errno;
        gpui_mark_if_reaper();
        errno = saved_errno;
    }
    return result;
}
