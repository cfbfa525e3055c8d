// libunwind has two traps. It tests addresses through a pipe whose numbers it keeps even after the
// program has closed and reused them, and then eats or adds bytes there. And it takes the loader's
// dl_iterate_phdr lock, which a forked child may have inherited locked.
#include "libgpuinterpose/sources/unwinder.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/system/dynamic.h"
#include "libgpuinterpose/recorder/file.h"

// libgcc's _Unwind_Reason_Code.
enum {
    WALK_ON = 0,
    WALK_STOP = 5,
};

struct walk {
    void **frames;
    int count;
    int max_frames;
};

static struct {
    int (*backtrace)(void **frames, int max_frames);
    int pipe_ends[2];
    ino_t pipe_inode;
    bool usable;
} libunwind;

static struct {
    int (*backtrace)(int (*visit)(void *context, void *walk), void *walk);
    uintptr_t (*address)(void *context);
    bool usable;
} libgcc;

static bool pipe_is_intact(void) {
    for (int end = 0; end < 2; end++) {
        struct stat status;
        if (fstat(libunwind.pipe_ends[end], &status) != 0 || !S_ISFIFO(status.st_mode) ||
            status.st_ino != libunwind.pipe_inode) {
            return false;
        }
    }
    return true;
}

// libunwind does not tell its descriptors, but it gets the lowest free ones, as a trial pipe does.
static bool find_pipe(void) {
    int *ends = libunwind.pipe_ends;
    if (pipe2(ends, O_CLOEXEC) != 0) {
        return false;
    }
    close(ends[0]);
    close(ends[1]);
    if (ends[0] <= STDERR_FILENO) { // the program's closed stdin or stdout would become the pipe
        return false;
    }
    void *frames[4];
    libunwind.backtrace(frames, 4);
    struct stat status;
    if (fstat(ends[0], &status) != 0 || !(fcntl(ends[0], F_GETFL) & O_NONBLOCK)) {
        return false;
    }
    libunwind.pipe_inode = status.st_ino;
    return pipe_is_intact();
}

// Returns why libunwind is not to be used, or NULL.
static const char *start_libunwind(bool forked) {
    if (forked) {
        return "libunwind is unsafe in a forked child";
    }
    // Opened privately, or its _Unwind_* symbols could displace libgcc's under C++ exceptions.
    if (!GPUI_BIND(libunwind.backtrace, gpui_open_library("libunwind.so.8", false),
                   "unw_backtrace")) {
        return "libunwind was not found";
    }
    return find_pipe() ? NULL : "libunwind's pipe cannot be watched";
}

static void describe_fallback(const char *reason) {
    snprintf(gpui_file_header->unwinder, sizeof gpui_file_header->unwinder, "%s (%s)",
             libgcc.usable ? "libgcc" : "none", reason);
}

void gpui_unwinder_start(bool forked) {
    // Without _dl_find_object (glibc 2.35), libgcc takes the loader's lock too.
    void *library = gpui_open_library("libgcc_s.so.1", false);
    libgcc.usable = (!forked || gpui_find_symbol(RTLD_NEXT, "_dl_find_object")) &&
                    GPUI_BIND(libgcc.backtrace, library, "_Unwind_Backtrace") &&
                    GPUI_BIND(libgcc.address, library, "_Unwind_GetIP");
    const char *obstacle = start_libunwind(forked);
    libunwind.usable = !obstacle;
    if (obstacle) {
        describe_fallback(obstacle);
    } else {
        snprintf(gpui_file_header->unwinder, sizeof gpui_file_header->unwinder, "libunwind");
    }
}

static int visit_frame(void *context, void *argument) {
    struct walk *walk = argument;
    uintptr_t address = libgcc.address(context);
    if (!address || walk->count == walk->max_frames) {
        return WALK_STOP;
    }
    walk->frames[walk->count++] = (void *)address;
    return WALK_ON;
}

int gpui_unwind(void **frames, int max_frames) {
    if (__atomic_load_n(&libunwind.usable, __ATOMIC_RELAXED)) {
        if (pipe_is_intact()) {
            return libunwind.backtrace(frames, max_frames);
        }
        if (__atomic_exchange_n(&libunwind.usable, false, __ATOMIC_RELAXED)) {
            describe_fallback("the program closed libunwind's pipe");
        }
    }
    struct walk walk = {frames, 0, max_frames};
    if (libgcc.usable) {
        libgcc.backtrace(visit_frame, &walk);
    }
    return walk.count;
}
