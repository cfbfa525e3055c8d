// gpuinterpose merge.
#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tools/cli/commands.h"
#include "tools/trace/inputs.h"
#include "tools/trace/merged_file.h"

// Says why the output must not be written, or NULL. A process's own trace cannot be made again.
static const char *obstacle(const char *path, const gpui_processes *processes) {
    struct stat output;
    if (stat(path, &output) != 0) {
        return NULL;
    }
    if (!S_ISREG(output.st_mode)) {
        return "it is not a regular file";
    }
    for (size_t i = 0; i < processes->count; i++) {
        struct stat input;
        if (stat(processes->items[i]->path, &input) == 0 && input.st_dev == output.st_dev &&
            input.st_ino == output.st_ino) {
            return "it is one of the inputs";
        }
    }
    char magic[GPUI_MAGIC_BYTES] = "";
    FILE *existing = fopen(path, "rb");
    bool is_trace = existing && fread(magic, sizeof magic, 1, existing) == 1 &&
                    memcmp(magic, GPUI_TRACE_MAGIC, sizeof magic) == 0;
    if (existing) {
        fclose(existing);
    }
    return is_trace ? "it is a process's own trace" : NULL;
}

static bool write_to(int descriptor, const gpui_processes *processes) {
    mode_t mask = umask(0);
    umask(mask);
    FILE *out = fchmod(descriptor, 0666 & ~mask) == 0 ? fdopen(descriptor, "wb") : NULL;
    if (!out) {
        close(descriptor);
        return false;
    }
    bool written =
        gpui_write_merged_file(out, processes) && fflush(out) == 0 && fsync(descriptor) == 0;
    int error = errno;
    fclose(out);
    errno = error;
    return written;
}

// Through a temporary file, so that the output appears whole or not at all.
static bool merge(const char *path, const gpui_processes *processes) {
    const char *reason = obstacle(path, processes);
    if (reason) {
        gpui_message("will not replace %s: %s", path, reason);
        return false;
    }
    char *temporary = gpui_format("%s.XXXXXX", path);
    int descriptor = mkstemp(temporary);
    bool written =
        descriptor >= 0 && write_to(descriptor, processes) && rename(temporary, path) == 0;
    if (written) {
        gpui_message("merged %zu process%s into %s", processes->count,
                     processes->count == 1 ? "" : "es", path);
    } else {
        gpui_message("cannot write %s: %s", path, strerror(errno));
    }
    if (!written && descriptor >= 0) {
        unlink(temporary);
    }
    free(temporary);
    return written;
}

static int run(int argc, char **argv) {
    static const struct option options[] = {
        {"output", required_argument, NULL, 'o'}, {"help", no_argument, NULL, 'h'}, {0}};
    const struct gpui_command *self = &gpui_merge_command;
    const char *output = NULL;
    while (gpui_next_option(self, argc, argv, ":ho:", options) != -1) {
        output = optarg;
    }
    if (optind == argc || !output) {
        gpui_wrong_call(self, output ? "no input" : "no output file (-o FILE)");
    }
    gpui_processes processes = {0};
    bool merged = gpui_open_inputs(argv + optind, (size_t)(argc - optind), &processes) &&
                  merge(output, &processes);
    gpui_close_inputs(&processes);
    return merged ? 0 : GPUI_EXIT_ERROR;
}

const struct gpui_command gpui_merge_command = {
    "merge", "pack traces into one compressed file that can be read anywhere",
    "usage: gpuinterpose merge INPUT... -o FILE\n\n"
    "Writes one compressed file with call stacks resolved. Run it where the traced programs are;\n"
    "the result needs neither them nor CUDA. An INPUT is a folder, a trace or a merged file.\n\n"
    "  -o, --output FILE   the merged file\n\n"
    "example: gpuinterpose merge shared -o shared.gpui\n",
    run};
