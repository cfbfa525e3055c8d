// Preloaded behind the library, to make up for where qemu-user differs from a kernel.
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    MAX_ARGUMENTS = 16
};

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)

// Only under /proc/self does qemu show the program's mappings rather than its own.
FILE *fopen(const char *path, const char *mode) {
    return fopen64(strcmp(path, "/proc/thread-self/maps") == 0 ? "/proc/self/maps" : path, mode);
}

// qemu makes up this file, with a start time that the tool would take for another process's.
int open(const char *path, int flags, ...) {
    va_list rest;
    va_start(rest, flags);
    mode_t mode = flags & O_CREAT ? va_arg(rest, mode_t) : 0;
    va_end(rest);
    return open64(strcmp(path, "/proc/self/stat") == 0 ? "/proc/self/./stat" : path, flags, mode);
}

// With pages larger than the host's, qemu cuts a mapping short at the file's present end.
void *mmap(void *address, size_t size, int access, int flags, int descriptor, off_t offset) {
    struct stat status;
    off_t end = offset + (off_t)size;
    bool stretched = flags & MAP_SHARED && fstat(descriptor, &status) == 0 &&
                     status.st_size < end && ftruncate(descriptor, end) == 0;
    void *mapping = mmap64(address, size, access, flags, descriptor, offset);
    return stretched && ftruncate(descriptor, status.st_size) != 0 ? MAP_FAILED : mapping;
}

// The kernel cannot run the program, so a new qemu does, which QEMU_SET_ENV tells what to preload.
int execve(const char *path, char *const arguments[], char *const environment[]) {
    char program[PATH_MAX] = "";
    char *command[MAX_ARGUMENTS] = {getenv("GPUI_TEST_QEMU"), program};
    if (strcmp(path, "/proc/self/exe") != 0 || readlink(path, program, sizeof program - 1) < 0) {
        return (int)syscall(SYS_execve, path, arguments, environment);
    }
    for (int i = 1; arguments[i] && i + 2 < MAX_ARGUMENTS; i++) {
        command[i + 1] = arguments[i];
    }
    unsetenv("LD_PRELOAD");
    return (int)syscall(SYS_execve, command[0], command, environ);
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)
