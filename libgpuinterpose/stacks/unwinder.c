// libunwind has two traps. It tests addresses through a pipe whose numbers it keeps even after the
// program has closed and reused them, and then eats or adds bytes there. And it takes the loader's
// dl_iterate_phdr lock, which a forked child may have inherited locked.
#include "libgpuinterpose/stacks/unwinder.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/system/clock.h"
#include "common/system/dynamic.h"
#include "libgpuinterpose/buffers/shared.h"
#include "libgpuinterpose/stacks/loader_lock.h"
#include "libgpuinterpose/stacks/modules.h"
#include "libgpuinterpose/support/private_fds.h"

#define START_WAIT_NS GPUI_SECOND

enum {
    // The pipe goes just below this, out of the way of the numbers that the program gets.
    DESCRIPTOR_CEILING = 1024
};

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

// Why the loader's lock must not be taken, or NULL.
static const char *loader_obstacle;

void gpui_unwinder_in_forked_child(void) {
    gpui_loader_lock_renew();
    loader_obstacle = "libunwind is unsafe in a forked child";
}

static int read_unloads(struct dl_phdr_info *info, size_t size, void *unloads) {
    (void)size;
    *(uint64_t *)unloads = info->dlpi_subs;
    return 1;
}

uint64_t gpui_unwinder_count_unloads(void) {
    uint64_t unloads = 0;
    if (!loader_obstacle) {
        dl_iterate_phdr(read_unloads, &unloads);
    }
    return unloads;
}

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

// libunwind takes the lowest free numbers. So it starts in a table of its own in which all below
// the wanted ones are taken. Tells whether it took those.
static void start_apart(void *taken) {
    const int *ends = libunwind.pipe_ends;
    if (!gpui_take_descriptors_below(ends[0])) {
        return;
    }
    void *frames[4];
    libunwind.backtrace(frames, 4);
    struct stat status;
    *(bool *)taken = fstat(ends[1], &status) == 0 && S_ISFIFO(status.st_mode) &&
                     (fcntl(ends[0], F_GETFL) & O_NONBLOCK);
}

// The wait is bounded: the caller may be a constructor that holds the loader's lock, which the
// thread may need for another preloaded library's lookup.
static bool has_taken_numbers(void) {
    static bool taken;
    return gpui_run_apart(start_apart, &taken, START_WAIT_NS) && taken;
}

// Puts a pipe under those numbers in the program's table, if they are free.
static bool place_pipe(void) {
    const int *ends = libunwind.pipe_ends;
    int made[2];
    if (pipe2(made, O_CLOEXEC | O_NONBLOCK) != 0) {
        return false;
    }
    int placed[] = {fcntl(made[0], F_DUPFD_CLOEXEC, ends[0]),
                    fcntl(made[1], F_DUPFD_CLOEXEC, ends[1])};
    struct stat status;
    bool in_place = placed[0] == ends[0] && placed[1] == ends[1] && fstat(ends[0], &status) == 0;
    libunwind.pipe_inode = in_place ? status.st_ino : 0;
    for (int end = 0; end < 2; end++) {
        close(made[end]);
        if (!in_place && placed[end] >= 0) {
            close(placed[end]);
        }
    }
    return in_place;
}

static int descriptor_ceiling(void) {
    int limit = gpui_descriptor_limit();
    return limit < DESCRIPTOR_CEILING ? limit : DESCRIPTOR_CEILING;
}

// Once the process has threads, this waits some 10 ms for the kernel.
__attribute__((constructor)) static void make_room_for_pipe(void) {
    int saved_errno = errno;
    gpui_widen_descriptor_table(descriptor_ceiling());
    errno = saved_errno;
}

static bool set_pipe_aside(void) {
    libunwind.pipe_ends[1] = descriptor_ceiling() - 1;
    libunwind.pipe_ends[0] = libunwind.pipe_ends[1] - 1;
    // In this order, or a program that loads libunwind later would find it bound to its own files.
    return libunwind.pipe_ends[0] > STDERR_FILENO && place_pipe() && has_taken_numbers();
}

// Returns why libunwind is not to be used, or NULL.
static const char *start_libunwind(void) {
    if (loader_obstacle) {
        return loader_obstacle;
    }
    // Started apart, the program's own copy would get a pipe that it could not reach.
    if (gpui_open_library("libunwind.so.8", true)) {
        return "the program has loaded libunwind itself";
    }
    if (gpui_find_symbol(RTLD_NEXT, "__tsan_init")) {
        return "libunwind crashes at a thread's end under ThreadSanitizer";
    }
    // Opened privately, or its _Unwind_* symbols could displace libgcc's under C++ exceptions.
    if (!GPUI_BIND(libunwind.backtrace, gpui_open_library("libunwind.so.8", false),
                   "unw_backtrace")) {
        return "libunwind was not found";
    }
    return set_pipe_aside() ? NULL : "libunwind's pipe cannot be watched";
}

static void fall_back(const char *reason) {
    snprintf(gpui_trace_header->unwinder, sizeof gpui_trace_header->unwinder, "%s (%s)",
             libgcc.usable ? "libgcc" : "none", reason);
}

static void give_up_libunwind(const char *reason) {
    if (__atomic_exchange_n(&libunwind.usable, false, __ATOMIC_RELAXED)) {
        fall_back(reason);
    }
}

void gpui_unwinder_code_was_unloaded(void) {
    give_up_libunwind("the program unloaded code that libunwind had seen");
}

void gpui_unwinder_start(void) {
    if (!loader_obstacle && !gpui_loader_lock_find()) {
        loader_obstacle = "the loader's lock was not found";
    }
    // Loaded even if libunwind works, so that a forked child finds it there and need not load it.
    void *library = gpui_open_library("libgcc_s.so.1", false);
    // Without _dl_find_object (glibc 2.35), libgcc takes the loader's lock too.
    libgcc.usable = (!loader_obstacle || gpui_find_symbol(RTLD_NEXT, "_dl_find_object")) &&
                    GPUI_BIND(libgcc.backtrace, library, "_Unwind_Backtrace") &&
                    GPUI_BIND(libgcc.address, library, "_Unwind_GetIP");
    if (!loader_obstacle) {
        gpui_modules_start();
    }
    const char *obstacle = start_libunwind();
    libunwind.usable = !obstacle;
    if (obstacle) {
        fall_back(obstacle);
    } else {
        snprintf(gpui_trace_header->unwinder, sizeof gpui_trace_header->unwinder, "libunwind");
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
        give_up_libunwind("the program closed libunwind's pipe");
    }
    struct walk walk = {frames, 0, max_frames};
    if (libgcc.usable) {
        libgcc.backtrace(visit_frame, &walk);
    }
    return walk.count;
}
