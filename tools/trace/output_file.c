#include "tools/trace/output_file.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tools/trace/inputs.h"
#include "tools/trace/merged_file.h"

// SIGPIPE comes of a warning whose reader has gone, and SIGXFSZ of `ulimit -f`.
static const int endings[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGPIPE, SIGXCPU, SIGXFSZ};

static char *volatile unfinished;

const char *gpui_unfinished_output(void) {
    return unfinished;
}

static void remove_unfinished(void) {
    if (unfinished) {
        unlink(unfinished);
    }
}

static void end_by(int signal_number) {
    remove_unfinished();
    raise(signal_number);
}

static void catch_endings(struct sigaction *before) {
    for (size_t i = 0; i < GPUI_COUNT_OF(endings); i++) {
        // Ignored, the size limit fails the write, which gives a message.
        struct sigaction action = {.sa_handler = endings[i] == SIGXFSZ ? SIG_IGN : end_by,
                                   .sa_flags = (int)SA_RESETHAND};
        sigaction(endings[i], NULL, &before[i]);
        if (before[i].sa_handler == SIG_DFL) {
            sigaction(endings[i], &action, NULL);
        }
    }
    static bool has_exit_handler; // for when memory runs out
    has_exit_handler = has_exit_handler || atexit(remove_unfinished) == 0;
}

// No signal may come between the making of the file and the note of its name.
static int create_unfinished(char *pattern) {
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, &before);
    int descriptor = mkstemp(pattern);
    unfinished = descriptor >= 0 ? pattern : NULL;
    sigprocmask(SIG_SETMASK, &before, NULL);
    return descriptor;
}

static bool fill(int descriptor, gpui_producer *produce, const void *content) {
    mode_t mask = umask(0);
    umask(mask);
    fchmod(descriptor, 0666 & ~mask); // some file systems have no modes, and refuse
    FILE *out = fdopen(descriptor, "wb");
    if (!out) {
        close(descriptor);
        return false;
    }
    bool written =
        produce(out, content) && fflush(out) == 0 && !ferror(out) && fsync(descriptor) == 0;
    int error = errno;
    fclose(out);
    errno = error;
    return written;
}

static bool begins_with(const char *path, const char *magic) {
    char found[GPUI_MAGIC_BYTES] = "";
    FILE *file = fopen(path, "rb");
    bool matches =
        file && fread(found, sizeof found, 1, file) == 1 && memcmp(found, magic, sizeof found) == 0;
    if (file) {
        fclose(file);
    }
    return matches;
}

// Says why the output must not be written, or NULL. A recording cannot be made again, and one is
// taken for the output when that is forgotten, as in `report --html *.gpui`.
static const char *obstacle(const char *path, char *const *inputs, size_t input_count,
                            bool is_merging) {
    struct stat status;
    if (gpui_is_among_inputs(path, inputs, input_count)) {
        return "it is one of the inputs";
    }
    if (lstat(path, &status) != 0) {
        return NULL;
    }
    if (S_ISLNK(status.st_mode)) { // the rename would replace the link, even /dev/stdout
        return "it is a symbolic link, and not a regular file";
    }
    if (!S_ISREG(status.st_mode)) {
        return "it is not a regular file";
    }
    if (begins_with(path, GPUI_TRACE_MAGIC)) {
        return "it is a process's own trace";
    }
    return !is_merging && begins_with(path, GPUI_MERGED_MAGIC) ? "it is a merged recording" : NULL;
}

static bool write_whole(const char *path, char *const *inputs, size_t input_count, bool is_merging,
                        gpui_producer *produce, const void *content) {
    if (strcmp(path, "-") == 0 || strncmp(path, "--", 2) == 0) {
        gpui_message("this output needs the name of a file; for one called %s, give ./%s", path,
                     path);
        return false;
    }
    const char *reason = obstacle(path, inputs, input_count, is_merging);
    if (reason) {
        gpui_message("will not replace %s: %s", path, reason);
        return false;
    }
    struct sigaction before[GPUI_COUNT_OF(endings)];
    catch_endings(before);
    // Not named after the output, whose name may be as long as names can be.
    char *temporary =
        gpui_format("%.*s.gpuinterpose-XXXXXX", (int)(gpui_base_name(path) - path), path);
    int descriptor = create_unfinished(temporary);
    bool written =
        descriptor >= 0 && fill(descriptor, produce, content) && rename(temporary, path) == 0;
    if (!written) {
        gpui_message("cannot write %s: %s", path, strerror(errno));
        remove_unfinished();
    }
    unfinished = NULL;
    free(temporary);
    for (size_t i = 0; i < GPUI_COUNT_OF(endings); i++) {
        sigaction(endings[i], &before[i], NULL);
    }
    return written;
}

bool gpui_write_output(const char *path, char *const *inputs, size_t input_count,
                       gpui_producer *produce, const void *content) {
    return write_whole(path, inputs, input_count, false, produce, content);
}

bool gpui_write_merged_output(const char *path, char *const *inputs, size_t input_count,
                              gpui_producer *produce, const void *content) {
    return write_whole(path, inputs, input_count, true, produce, content);
}
