#include "tools/trace/inputs.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tools/trace/merged_file.h"
#include "tools/trace/trace_file.h"

static bool read_by_magic(const char *path, int descriptor, gpui_processes *processes) {
    struct stat status;
    char magic[GPUI_MAGIC_BYTES] = "";
    if (fstat(descriptor, &status) != 0 || !S_ISREG(status.st_mode)) {
        gpui_message("%s: not a regular file", path);
        return false;
    }
    if (pread(descriptor, magic, sizeof magic, 0) < 0) {
        gpui_message("%s: %s", path, strerror(errno));
        return false;
    }
    if (memcmp(magic, GPUI_MERGED_MAGIC, sizeof magic) == 0) {
        return gpui_read_merged_file(path, descriptor, processes);
    }
    if (memcmp(magic, GPUI_TRACE_MAGIC, sizeof magic) != 0) {
        gpui_message("%s: %s", path,
                     status.st_size ? "not a gpuinterpose trace" : "the file is empty");
        return false;
    }
    struct gpui_process *process = gpui_read_trace_file(path, descriptor, (uint64_t)status.st_size);
    if (process) {
        *GPUI_APPEND(*processes) = process;
    }
    return process != NULL;
}

static bool open_file(const char *path, gpui_processes *processes) {
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK); // a FIFO must not block
    if (descriptor < 0) {
        gpui_message("%s: %s", path, strerror(errno));
        return false;
    }
    bool opened = read_by_magic(path, descriptor, processes);
    close(descriptor);
    return opened;
}

static int is_trace_name(const struct dirent *entry) {
    const char *suffix = strrchr(entry->d_name, '.');
    return entry->d_name[0] != '.' && suffix && strcmp(suffix, GPUI_TRACE_SUFFIX) == 0;
}

static bool open_folder(const char *path, gpui_processes *processes) {
    struct dirent **entries = NULL;
    int count = scandir(path, &entries, is_trace_name, alphasort);
    if (count < 0) {
        gpui_message("%s: %s", path, strerror(errno));
        return false;
    }
    bool opened = false;
    const char *slash = path[strlen(path) - 1] == '/' ? "" : "/";
    for (int i = 0; i < count; i++) {
        char *file = gpui_format("%s%s%s", path, slash, entries[i]->d_name);
        opened |= open_file(file, processes);
        free(file);
        free(entries[i]);
    }
    free(entries);
    if (!count) {
        gpui_message(
            "%s: no traces (*%s) directly in it; a program leaves one only if it calls CUDA", path,
            GPUI_TRACE_SUFFIX);
    }
    return opened;
}

// Of two copies of a process the later wins, and then the one whose stacks are resolved.
static int by_id_best_first(const void *left, const void *right) {
    const struct gpui_process *a = *(struct gpui_process *const *)left;
    const struct gpui_process *b = *(struct gpui_process *const *)right;
    int order = strcmp(a->id, b->id);
    order = order ? order : GPUI_ORDER(gpui_process_count(b, ~0U), gpui_process_count(a, ~0U));
    return order ? order : GPUI_ORDER(b->symbols_resolved, a->symbols_resolved);
}

static void drop_repeats(gpui_processes *processes) {
    GPUI_SORT(*processes, by_id_best_first);
    size_t kept = 0;
    for (size_t i = 0; i < processes->count; i++) {
        if (kept && gpui_same_process(processes->items[kept - 1], processes->items[i])) {
            gpui_process_free(processes->items[i]);
        } else {
            processes->items[kept++] = processes->items[i];
        }
    }
    processes->count = kept;
}

static int by_start(const void *left, const void *right) {
    const struct gpui_process *a = *(struct gpui_process *const *)left;
    const struct gpui_process *b = *(struct gpui_process *const *)right;
    int order = GPUI_ORDER(gpui_process_wall_start_ns(a), gpui_process_wall_start_ns(b));
    return order ? order : strcmp(a->id, b->id);
}

// A host's first process places the host, so that a wall clock that steps cannot reorder the rest.
static void align(gpui_processes *processes) {
    for (size_t i = 0; i < processes->count; i++) {
        const struct gpui_process *first = processes->items[i];
        for (size_t j = 0; j < processes->count; j++) {
            const struct gpui_process *other = processes->items[j];
            if (other->header.anchor_ns < first->header.anchor_ns && gpui_same_host(first, other)) {
                first = other;
            }
        }
        processes->items[i]->wall_offset_ns =
            (int64_t)(first->header.anchor_wall_ns - first->header.anchor_ns);
    }
    GPUI_SORT(*processes, by_start);
}

bool gpui_open_inputs(char *const *paths, size_t count, gpui_processes *processes) {
    bool opened = true;
    for (size_t i = 0; i < count; i++) {
        struct stat status;
        bool is_folder = stat(paths[i], &status) == 0 && S_ISDIR(status.st_mode);
        opened &= is_folder ? open_folder(paths[i], processes) : open_file(paths[i], processes);
    }
    drop_repeats(processes);
    align(processes);
    return opened;
}

void gpui_close_inputs(gpui_processes *processes) {
    for (size_t i = 0; i < processes->count; i++) {
        gpui_process_free(processes->items[i]);
    }
    free(processes->items);
    *processes = (gpui_processes){0};
}
