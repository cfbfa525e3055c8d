// Preloaded behind the library, to make up for where qemu-user differs from a kernel.
#include <fcntl.h>
#include <limits.h>
#include <sched.h>
#include <signal.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "tests/sim/passed_on.h"

enum {
    MAX_ARGUMENTS = 16
};

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)

static char first_maps[1 << 15];

__attribute__((constructor)) static void keep_first_maps(void) {
    int maps = open64("/proc/self/maps", O_RDONLY);
    ssize_t size = read(maps, first_maps, sizeof first_maps - 1);
    first_maps[size > 0 ? size : 0] = '\0';
    close(maps);
}

// Only under /proc/self does qemu show the program's mappings rather than its own, and there only
// while the main thread lives.
FILE *fopen(const char *path, const char *mode) {
    if (strcmp(path, "/proc/thread-self/maps") != 0) {
        return fopen64(path, mode);
    }
    FILE *maps = fopen64("/proc/self/maps", mode);
    if (maps && ungetc(fgetc(maps), maps) == EOF) {
        fclose(maps);
        return fmemopen(first_maps, strlen(first_maps), "r");
    }
    return maps;
}

// qemu makes up this file, with a start time that the tool would take for another process's.
int open(const char *path, int flags, ...) {
    va_list rest;
    va_start(rest, flags);
    mode_t mode = flags & O_CREAT ? va_arg(rest, mode_t) : 0;
    va_end(rest);
    return open64(strcmp(path, "/proc/self/stat") == 0 ? "/proc/self/./stat" : path, flags, mode);
}

// qemu runs a vfork as a fork, and only with the usual exit signal.
int clone_with_signal(int (*run)(void *), void *stack, int flags,
                      void *argument) __asm__("__clone");
int clone_with_signal(int (*run)(void *), void *stack, int flags, void *argument) {
    return clone(run, stack, flags | SIGCHLD, argument);
}

static long run_recorder(char *loader, char **arguments, char **environment) {
    static char *command[MAX_WORDS];
    command[0] = getenv("GPUI_TEST_QEMU");
    command[1] = loader;
    append_words(command + 2, arguments + 1);
    for (char **variable = environment; *variable; variable++) {
        if (strncmp(*variable, "QEMU_SET_ENV=", strlen("QEMU_SET_ENV=")) == 0) {
            *variable = (char *)"QEMU_UNSET_ENV=LD_PRELOAD";
        }
    }
    return real_syscall(SYS_execve, command[0], command, environment);
}

// The kernel cannot run the program, so a new qemu does, which QEMU_SET_ENV tells what to preload.
int execve(const char *path, char *const arguments[], char *const environment[]) {
    char program[PATH_MAX] = "";
    char *command[MAX_ARGUMENTS] = {getenv("GPUI_TEST_QEMU"), program};
    if (strcmp(path, "/proc/self/exe") != 0 || readlink(path, program, sizeof program - 1) < 0) {
        return (int)real_syscall(SYS_execve, path, arguments, environment);
    }
    for (int i = 1; arguments[i] && i + 2 < MAX_ARGUMENTS; i++) {
        command[i + 1] = arguments[i];
    }
    unsetenv("LD_PRELOAD");
    return (int)real_syscall(SYS_execve, command[0], command, environ);
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)
