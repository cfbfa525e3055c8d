/* Preloaded, it changes what /proc tells of the host. A small or busy machine has no idle core to
 * offer, and a large one no way to be full. */
#undef _FORTIFY_SOURCE /* which defines the two functions itself */
#include "machine.h"
#include "passed_on.h"
#include "system.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    MAX_CORES = 1024,
    LINE_BYTES = 128,
    TICK_NS = 10000000
};

static char preload[4096];

__attribute__((constructor)) static void name_self(void) {
    Dl_info self;
    Dl_info sanitizer = {.dli_fname = ""}; // its runtime must come first
    dladdr(preload, &self);
    void *start = dlsym(RTLD_DEFAULT, "__asan_init");
    if (start) {
        dladdr(start, &sanitizer);
    }
    snprintf(preload, sizeof preload, "LD_PRELOAD=%s:%s", sanitizer.dli_fname, self.dli_fname);
}

IN_VFORK_CHILD static long run_recorder(char *loader, char **arguments, char **environment) {
    static char *variables[MAX_WORDS] = {preload};
    append_words(variables + 1, environment);
    return real_syscall(SYS_execve, loader, arguments, variables);
}

/* The first three columns of a core's line. */
static uint64_t busy_ticks(const char *real, int core, bool *exists) {
    char key[LINE_BYTES];
    snprintf(key, sizeof key, "\ncpu%d ", core);
    char *at = strstr(real, key);
    *exists = at != NULL;
    uint64_t ticks = 0;
    for (int column = 0; at && column < 3; column++) {
        ticks += strtoull(at + (column ? 0 : strlen(key)), &at, 10);
    }
    return ticks;
}

static ssize_t rewrite_cores(char *text, size_t length, size_t size) {
    char *real = strndup(text, length);
    length = strlen("cpu ");
    for (int core = 0; real && core < MAX_CORES && length + LINE_BYTES < size; core++) {
        bool exists, idle = sim_setting_lists("SIM_IDLE_CORES", core);
        uint64_t busy = busy_ticks(real, core, &exists);
        if (exists || idle) {
            length += (size_t)snprintf(text + length, LINE_BYTES,
                                       "\ncpu%d %" PRIu64 " 0 0 %" PRIu64 " 0 0 0 0", core,
                                       idle ? 0 : busy, idle ? sim_now_ns() / TICK_NS : 0);
        }
    }
    free(real);
    return (ssize_t)length;
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's are reserved names
ssize_t pread(int file, void *buffer, size_t size, off_t offset) {
    ssize_t length = syscall(SYS_pread64, file, buffer, size, offset);
    bool is_stat = length > 5 && memcmp(buffer, "cpu  ", 5) == 0;
    return is_stat && *sim_text("SIM_IDLE_CORES") ? rewrite_cores(buffer, (size_t)length, size)
                                                  : length;
}

int open(const char *path, int flags, ...) {
    va_list arguments;
    va_start(arguments, flags);
    bool creates = (flags & O_CREAT) || (flags & O_TMPFILE) == O_TMPFILE;
    mode_t mode = creates ? va_arg(arguments, mode_t) : 0;
    va_end(arguments);
    const char *lacking = sim_text("SIM_PROC_LACKS");
    if (*lacking && strncmp(path, "/proc/", 6) == 0 &&
        strcmp(strrchr(path, '/') + 1, lacking) == 0) {
        errno = ENOENT;
        return -1;
    }
    return (int)syscall(SYS_openat, AT_FDCWD, path, flags, mode);
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
