#include "tools/trace/inputs.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/system/clock.h"
#include "tools/trace/merged_file.h"
#include "tools/trace/narrowing.h"
#include "tools/trace/progress.h"
#include "tools/trace/stored_commands.h"
#include "tools/trace/trace_file.h"

typedef GPUI_ARRAY(char *) file_list;

static bool read_by_magic(const char *path, int descriptor, gpui_processes *processes) {
    static const char blank[GPUI_MAGIC_BYTES];
    char magic[GPUI_MAGIC_BYTES];
    ssize_t size = pread(descriptor, magic, sizeof magic, 0);
    if (size <= 0) {
        gpui_message("%s: %s", path, size ? strerror(errno) : "the file is empty");
    } else if (memcmp(magic, GPUI_TRACE_MAGIC, (size_t)size) == 0) {
        return gpui_read_trace_file(path, descriptor, processes);
    } else if (memcmp(magic, GPUI_MERGED_MAGIC, (size_t)size) == 0) {
        return gpui_read_merged_file(path, descriptor, processes);
    } else if (memcmp(magic, blank, (size_t)size) == 0) {
        gpui_message("%s: its header is blank: it is just being made, or never reached the disk",
                     path);
    } else {
        gpui_message("%s: not a gpuinterpose trace", path);
    }
    return false;
}

static bool open_new_file(const char *path, gpui_processes *processes) {
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (descriptor < 0) {
        gpui_message("%s: %s", path, strerror(errno));
        return false;
    }
    bool opened = read_by_magic(path, descriptor, processes);
    close(descriptor);
    return opened;
}

// `seen` keeps a file that is given twice from being read, and warned of, twice.
static bool open_file(const char *path, struct gpui_intern *seen, gpui_processes *processes) {
    struct stat status;
    int failed = stat(path, &status);
    if (failed || !S_ISREG(status.st_mode)) {
        gpui_message("%s: %s", path, failed ? strerror(errno) : "not a regular file");
        return false;
    }
    // Some network file systems give many files one inode number, so that alone is no proof.
    uint64_t key[] = {status.st_dev,
                      status.st_ino,
                      (uint64_t)status.st_size,
                      (uint64_t)status.st_ctim.tv_sec,
                      (uint64_t)status.st_ctim.tv_nsec,
                      gpui_hash(gpui_base_name(path), strlen(gpui_base_name(path)))};
    uint32_t known = seen->count;
    uint64_t *opened = gpui_lookup(seen, key, sizeof key);
    if (seen->count > known) {
        *opened = open_new_file(path, processes);
    }
    return *opened;
}

bool gpui_is_trace_name(const char *name) {
    const char *suffix = strrchr(name, '.');
    return name[0] != '.' && suffix && strcmp(suffix, GPUI_TRACE_SUFFIX) == 0;
}

static int is_trace_name(const struct dirent *entry) {
    return gpui_is_trace_name(entry->d_name);
}

// The traces in a folder, or else the input itself. False, with errno, if it cannot be listed.
static bool list_files(const char *input, file_list *files) {
    struct stat status;
    if (stat(input, &status) != 0 || !S_ISDIR(status.st_mode)) {
        *GPUI_APPEND(*files) = gpui_format("%s", input);
        return true;
    }
    struct dirent **entries = NULL;
    int count = scandir(input, &entries, is_trace_name, alphasort);
    const char *slash = input[strlen(input) - 1] == '/' ? "" : "/";
    for (int i = 0; i < count; i++) {
        *GPUI_APPEND(*files) = gpui_format("%s%s%s", input, slash, entries[i]->d_name);
        free(entries[i]);
    }
    free(entries);
    return count >= 0;
}

static void free_files(file_list *files) {
    for (size_t i = 0; i < files->count; i++) {
        free(files->items[i]);
    }
    free(files->items);
}

static bool open_input(const char *input, struct gpui_intern *seen, gpui_processes *processes) {
    file_list files = {0};
    if (!list_files(input, &files)) {
        gpui_message("%s: %s", input, strerror(errno));
    } else if (!files.count) {
        gpui_message("%s: no traces (*%s) directly in it; a program leaves one only if it calls "
                     "CUDA, and if nothing on the way to it, such as a script, sudo or a "
                     "container, replaces LD_PRELOAD",
                     input, GPUI_TRACE_SUFFIX);
    }
    bool opened = false;
    for (size_t i = 0; i < files.count; i++) {
        opened |= open_file(files.items[i], seen, processes);
    }
    free_files(&files);
    return opened;
}

// Of a link that leads nowhere, the link itself.
static bool identify(const char *path, struct stat *status) {
    return stat(path, status) == 0 || lstat(path, status) == 0;
}

bool gpui_is_among_inputs(const char *path, char *const *inputs, size_t count) {
    struct stat wanted;
    if (!identify(path, &wanted)) {
        return false;
    }
    file_list files = {0};
    for (size_t i = 0; i < count; i++) {
        list_files(inputs[i], &files);
    }
    bool found = false;
    for (size_t i = 0; i < files.count && !found; i++) {
        struct stat status;
        found = identify(files.items[i], &status) && status.st_dev == wanted.st_dev &&
                status.st_ino == wanted.st_ino;
    }
    free_files(&files);
    return found;
}

// Of two copies of a process the fuller wins, then the later, then the one with resolved stacks.
static int by_id_best_first(const void *left, const void *right) {
    static const int finality[GPUI_ENDED_COUNT] = {[GPUI_ENDED_RUNNING] = 1,
                                                   [GPUI_ENDED_KILLED] = 2,
                                                   [GPUI_ENDED_EXEC] = 3,
                                                   [GPUI_ENDED_EXIT] = 4};
    const struct gpui_process *a = *(struct gpui_process *const *)left;
    const struct gpui_process *b = *(struct gpui_process *const *)right;
    int order = strcmp(a->id, b->id);
    order = order ? order : gpui_identity_order(a, b);
    order = order ? order : GPUI_ORDER(gpui_process_count(b, ~0U), gpui_process_count(a, ~0U));
    order = order ? order : GPUI_ORDER(a->damaged, b->damaged);
    order = order ? order : GPUI_ORDER(b->end_ns, a->end_ns);
    order = order ? order : GPUI_ORDER(finality[b->ended], finality[a->ended]);
    order = order ? order : GPUI_ORDER(b->symbols_resolved, a->symbols_resolved);
    return order ? order : strcmp(a->path, b->path);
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

// Where hashes collide, the process that started first keeps the plain id. They come sorted.
static void number_namesakes(const gpui_processes *processes) {
    for (size_t first = 0, i = 1; i < processes->count; i++) {
        char *id = processes->items[i]->id;
        if (strcmp(id, processes->items[first]->id) == 0) {
            size_t length = strlen(id);
            snprintf(id + length, sizeof processes->items[i]->id - length, "-%zu", i - first + 1);
        } else {
            first = i;
        }
    }
}

// A merged file's "running" is as of its merge, and is no longer news.
static void warn_of_growing(const gpui_processes *processes) {
    const struct gpui_process *first = NULL;
    size_t count = 0;
    for (size_t i = 0; i < processes->count; i++) {
        const struct gpui_process *process = processes->items[i];
        if (process->ended == GPUI_ENDED_RUNNING && !process->symbols_resolved) {
            first = count++ ? first : process;
        }
    }
    if (count == 1) {
        gpui_message("%s: pid %u is still running; all after its first %.1f s is missing",
                     first->path, first->header.pid,
                     (double)gpui_between(first->header.anchor_ns, first->end_ns) / GPUI_SECOND);
    } else if (count) {
        gpui_message(
            "pid %u and %zu more are still running; all that they do from now on is missing",
            first->header.pid, count - 1);
    }
}

static int by_start(const void *left, const void *right) {
    const struct gpui_process *a = *(struct gpui_process *const *)left;
    const struct gpui_process *b = *(struct gpui_process *const *)right;
    int order = GPUI_ORDER(gpui_process_wall_start_ns(a), gpui_process_wall_start_ns(b));
    return order ? order : strcmp(a->id, b->id);
}

// A host's first process places the host, so that a wall clock that steps cannot reorder the rest.
void gpui_align(gpui_processes *processes) {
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
    struct gpui_intern seen = {0};
    gpui_progress_begin();
    for (size_t i = 0; i < count; i++) {
        opened &= open_input(paths[i], &seen, processes);
    }
    gpui_intern_free(&seen);
    for (size_t i = 0; i < processes->count; i++) {
        gpui_process_read_names(processes->items[i]);
        gpui_filter_stored_commands(processes->items[i]);
        if (gpui_is_narrowed(processes->items[i])) { // by a merge
            gpui_process_narrow(processes->items[i], processes->items[i]->window);
        }
    }
    drop_repeats(processes);
    number_namesakes(processes);
    gpui_align(processes);
    warn_of_growing(processes);
    gpui_progress_end();
    return opened;
}

void gpui_close_inputs(gpui_processes *processes) {
    for (size_t i = 0; i < processes->count; i++) {
        gpui_process_free(processes->items[i]);
    }
    free(processes->items);
    *processes = (gpui_processes){0};
    gpui_progress_reset();
}
