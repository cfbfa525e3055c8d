#include "common/system/proc.h"

#include <fcntl.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

// Field numbers of proc_pid_stat(5).
enum {
    STAT_STATE = 3,
    STAT_START_TIME = 22,
    STAT_PROCESSOR = 39,
};

size_t gpui_read_small_file(const char *path, char *buffer, size_t size) {
    ssize_t length = 0;
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file >= 0) {
        length = read(file, buffer, size - 1);
        close(file);
    }
    length = length < 0 ? 0 : length;
    buffer[length] = '\0';
    return (size_t)length;
}

bool gpui_parse_stat(const char *text, struct gpui_proc_stat *stat) {
    // The name may itself hold spaces and brackets.
    const char *open = strchr(text, '(');
    const char *close = strrchr(text, ')');
    if (!open || !close || close < open) {
        return false;
    }
    snprintf(stat->name, sizeof stat->name, "%.*s", (int)(close - open - 1), open + 1);
    const char *space = close + 1;
    for (int field = STAT_STATE; space && *space == ' '; field++) {
        if (field == STAT_STATE) {
            stat->state = space[1];
        } else if (field == STAT_START_TIME) {
            stat->start_ticks = strtoull(space, NULL, 10);
        } else if (field == STAT_PROCESSOR) {
            stat->core = (uint32_t)strtoul(space, NULL, 10);
            return true;
        }
        space = strchr(space + 1, ' ');
    }
    return false;
}

bool gpui_read_stat(const char *path, struct gpui_proc_stat *stat) {
    char text[1024];
    return gpui_read_small_file(path, text, sizeof text) && gpui_parse_stat(text, stat);
}

bool gpui_read_schedstat(const char *path, uint64_t *on_core_ns, uint64_t *runnable_ns) {
    char text[96];
    if (!gpui_read_small_file(path, text, sizeof text)) {
        return false;
    }
    char *rest = NULL;
    *on_core_ns = strtoull(text, &rest, 10);
    *runnable_ns = strtoull(rest, &rest, 10);
    // A kernel that keeps no such counts prints three zeros.
    return *on_core_ns || strtoull(rest, NULL, 10);
}

void gpui_read_boot_id(char *buffer, size_t size) {
    gpui_read_small_file("/proc/sys/kernel/random/boot_id", buffer, size);
    buffer[strcspn(buffer, "\n")] = '\0';
}

uint64_t gpui_own_pid_namespace(void) {
    struct stat status;
    return stat("/proc/thread-self/ns/pid", &status) == 0 ? status.st_ino : 0;
}

void gpui_read_affinity(int tid, char *buffer, size_t size) {
    buffer[0] = '\0';
    cpu_set_t allowed;
    if (sched_getaffinity(tid, sizeof allowed, &allowed) != 0) {
        return;
    }
    size_t length = 0;
    for (size_t core = 0; core < CPU_SETSIZE && length < size; core++) {
        if (!CPU_ISSET(core, &allowed)) {
            continue;
        }
        size_t first = core;
        while (core + 1 < CPU_SETSIZE && CPU_ISSET(core + 1, &allowed)) {
            core++;
        }
        const char *comma = length ? "," : "";
        length +=
            (size_t)(first == core ? snprintf(buffer + length, size - length, "%s%zu", comma, first)
                                   : snprintf(buffer + length, size - length, "%s%zu-%zu", comma,
                                              first, core));
    }
}
