// export --format hta: a folder with one file a rank, for Holistic Trace Analysis.
#include <dirent.h>
#include <errno.h>
#include <fnmatch.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tools/analysis/scan/coverage.h"
#include "tools/output/export/export.h"
#include "tools/output/export/trace_events.h"

struct rank {
    const gpui_processes *run;
    struct gpui_process *process;
    size_t number;
    size_t world_size;
    char *path;
};

typedef GPUI_ARRAY(struct rank) ranks;

static bool stream_rank(FILE *out, const void *content) {
    const struct rank *rank = content;
    // HTA seeks the rank line by line, and only with a space after the colon.
    fprintf(out,
            "{\"schemaVersion\": 1, \"distributedInfo\": {\"rank\": %zu, \"world_size\": %zu},\n"
            "\"displayTimeUnit\": \"ms\", \"traceEvents\": [",
            rank->number, rank->world_size);
    struct gpui_trace_events document = {.out = out, .uses_runtime_names = true};
    uint32_t pid = rank->process->header.pid;
    char *title = gpui_process_title(rank->process);
    gpui_write_name(&document, "process_name", pid, pid, title);
    free(title);
    bool written = gpui_write_slices(&document, rank->run, rank->process, pid, NULL, NULL);
    fputs("\n]}\n", out);
    return written;
}

static bool gave_work(const struct gpui_process *process) {
    return gpui_is_exported(process) &&
           (process->counts[GPUI_CALL_LAUNCH] || process->counts[GPUI_CALL_COPY]);
}

// HTA fails on a file with no GPU work, which a launcher's would be.
static ranks find_ranks(const gpui_processes *run) {
    ranks all = {0};
    for (size_t i = 0; i < run->count; i++) {
        struct gpui_process *process = run->items[i];
        if (gave_work(process)) {
            *GPUI_APPEND(all) = (struct rank){.run = run, .process = process};
        } else if (gpui_is_exported(process)) {
            gpui_message("pid %u gave the GPU no work, and gets no file", process->header.pid);
            process->hidden = true; // so that it is not counted as exported
        }
    }
    return all;
}

// A process keeps its rank. One with none, or with one that is taken, gets a number after them all.
static void number_ranks(const ranks *all, const char *folder) {
    size_t next = 0;
    for (size_t i = 0; i < all->count; i++) {
        int32_t own = all->items[i].process->header.rank;
        next = own < 0 ? next : gpui_max(next, (size_t)own + 1);
    }
    struct gpui_intern taken = {0};
    for (size_t i = 0; i < all->count; i++) {
        struct rank *rank = &all->items[i];
        const struct gpui_header *header = &rank->process->header;
        bool keeps =
            header->rank >= 0 && !(*gpui_lookup(&taken, &header->rank, sizeof header->rank))++;
        rank->number = keeps ? (size_t)header->rank : next++;
        rank->path = gpui_format("%s/rank-%zu.json", folder, rank->number);
        if (!keeps && all->count > 1) {
            gpui_message("pid %u has no rank of its own, and becomes rank %zu", header->pid,
                         rank->number);
        }
        if (!gpui_process_count(rank->process, GPUI_WORK_MASK)) {
            gpui_message(
                "pid %u has no GPU times, which most of HTA needs; record at the full level",
                header->pid);
        } else if (gpui_has_summaries(rank->process)) {
            gpui_message(
                "pid %u has GPU times for only part of its run, and HTA will take the rest "
                "for idle; record at the full level",
                header->pid);
        }
    }
    for (size_t i = 0; i < all->count; i++) {
        all->items[i].world_size = gpui_max(next, all->items[i].process->header.world_size);
    }
    gpui_intern_free(&taken);
}

static void warn_of_others(const char *path, size_t written) {
    size_t found = 0;
    DIR *folder = opendir(path);
    for (const struct dirent *entry; folder && (entry = readdir(folder));) {
        found += fnmatch("*.json", entry->d_name, 0) == 0 || fnmatch("*.gz", entry->d_name, 0) == 0;
    }
    if (folder) {
        closedir(folder);
    }
    if (found > written) {
        gpui_message("%s holds other .json or .gz files, which HTA will take for ranks too", path);
    }
}

static bool write_ranks(const struct gpui_export *export, const ranks *all) {
    struct gpui_output output = export->output;
    for (size_t i = 0; i < all->count; i++) {
        output.path = all->items[i].path;
        if (!gpui_check_output(&output)) {
            return false;
        }
    }
    bool is_new = mkdir(export->output.path, 0777) == 0;
    int error = errno;
    struct stat status;
    if (stat(export->output.path, &status) != 0 || !S_ISDIR(status.st_mode)) {
        gpui_message("cannot make the folder %s, for one file a rank: %s", export->output.path,
                     strerror(error));
        return false;
    }
    size_t written = 0;
    for (; written < all->count; written++) {
        output.path = all->items[written].path;
        if (!gpui_write_output(&output, stream_rank, &all->items[written])) {
            break;
        }
    }
    if (written == all->count) {
        warn_of_others(export->output.path, written);
        return true;
    }
    // Some of the ranks would pass for the whole job.
    while (written) {
        unlink(all->items[--written].path);
    }
    if (is_new) {
        rmdir(export->output.path);
    }
    return false;
}

bool gpui_write_hta(const struct gpui_export *export) {
    ranks all = find_ranks(export->processes);
    number_ranks(&all, export->output.path);
    if (!all.count) {
        gpui_message("no process gave the GPU work, so there is nothing for HTA");
    }
    bool written = all.count && write_ranks(export, &all);
    for (size_t i = 0; i < all.count; i++) {
        free(all.items[i].path);
    }
    free(all.items);
    return written;
}
