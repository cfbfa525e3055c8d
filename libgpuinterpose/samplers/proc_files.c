#include "libgpuinterpose/samplers/proc_files.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

enum {
    MAX_KEPT = 512 // each holds a page of the kernel's memory
};

static unsigned kept;

// Half of the limit stays free for the files that are opened once.
static bool may_keep(void) {
    struct rlimit limit;
    return kept < MAX_KEPT && getrlimit(RLIMIT_NOFILE, &limit) == 0 && kept < limit.rlim_cur / 2;
}

static size_t reread(struct gpui_proc_file *file, const char *folder, const char *name,
                     char *buffer, size_t size, bool whole) {
    bool keep = true;
    if (!file->descriptor_plus_one) {
        char path[96];
        snprintf(path, sizeof path, "%s/%s", folder, name);
        keep = may_keep();
        file->descriptor_plus_one = open(path, O_RDONLY | O_CLOEXEC) + 1;
        kept += file->descriptor_plus_one != 0;
    }
    ssize_t length =
        file->descriptor_plus_one ? pread(file->descriptor_plus_one - 1, buffer, size - 1, 0) : -1;
    for (ssize_t more = length; whole && more > 0; length += more > 0 ? more : 0) {
        more = pread(file->descriptor_plus_one - 1, buffer + length, size - 1 - (size_t)length,
                     length);
    }
    if (length < 0 || !keep) {
        gpui_proc_file_close(file);
    }
    length = length < 0 ? 0 : length;
    buffer[length] = '\0';
    return (size_t)length;
}

size_t gpui_reread(struct gpui_proc_file *file, const char *folder, const char *name, char *buffer,
                   size_t size) {
    return reread(file, folder, name, buffer, size, false);
}

size_t gpui_reread_whole(struct gpui_proc_file *file, const char *folder, const char *name,
                         char *buffer, size_t size) {
    return reread(file, folder, name, buffer, size, true);
}

void gpui_proc_file_close(struct gpui_proc_file *file) {
    if (file->descriptor_plus_one) {
        close(file->descriptor_plus_one - 1);
        file->descriptor_plus_one = 0;
        kept--;
    }
}

struct gpui_load gpui_read_load(struct gpui_proc_file *file) {
    char text[128];
    gpui_reread(file, "/proc", "loadavg", text, sizeof text);
    const char *slash = strchr(text, '/');
    const char *before = slash ? memrchr(text, ' ', (size_t)(slash - text)) : NULL;
    const char *after = slash ? strchr(slash, ' ') : NULL;
    return before && after
               ? (struct gpui_load){strtoull(before, NULL, 10), strtoull(after, NULL, 10)}
               : (struct gpui_load){0};
}
