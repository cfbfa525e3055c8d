/* For a preloaded library that the recorder needs too. The recorder is started through syscall and
 * without the job's preloads, so this stands in for syscall. */
#ifndef SIM_PASSED_ON_H
#define SIM_PASSED_ON_H

#include <dlfcn.h>
#include <stdarg.h>
#include <stddef.h>
#include <sys/syscall.h>
#include <unistd.h>

#define IN_VFORK_CHILD __attribute__((no_sanitize("address", "thread")))

enum {
    MAX_WORDS = 1024
};

static long (*real_syscall)(long number, ...);

/* The includer defines it. */
static long run_recorder(char *loader, char **arguments, char **environment);

__attribute__((constructor)) static void bind_syscall(void) {
    real_syscall = __extension__(long (*)(long, ...)) dlsym(RTLD_NEXT, "syscall");
}

/* Copies a list that ends with NULL, and returns where the copy's NULL is. */
IN_VFORK_CHILD static char **append_words(char **end, char **words) {
    while ((*end = *words++)) {
        end++;
    }
    return end;
}

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
IN_VFORK_CHILD long syscall(long number, ...) {
    va_list rest;
    va_start(rest, number);
    long a[6];
    for (int i = 0; i < 6; i++) {
        a[i] = va_arg(rest, long);
    }
    va_end(rest);
    if (!real_syscall) {
        bind_syscall();
    }
    return number == SYS_execve ? run_recorder((char *)a[0], (char **)a[1], (char **)a[2])
                                : real_syscall(number, a[0], a[1], a[2], a[3], a[4], a[5]);
}

#endif
