#include "libgpuinterpose/lifetime/election.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/system/proc.h"
#include "libgpuinterpose/recorder/file.h"
#include "libgpuinterpose/recorder/guest.h"

static struct {
    bool elected;
    bool holds_lock;
    int descriptor;
    struct stat file;
    char path[PATH_MAX];
} election;

static bool holder_is_stopped(int descriptor) {
    struct flock holder = {.l_type = F_WRLCK};
    char path[64];
    struct gpui_proc_stat stat;
    if (fcntl(descriptor, F_GETLK, &holder) != 0 || holder.l_type == F_UNLCK) {
        return false;
    }
    snprintf(path, sizeof path, "/proc/%d/stat", holder.l_pid);
    return gpui_read_stat(path, &stat) && (stat.state == 'T' || stat.state == 't');
}

// Not always this process's user: a file server may map users to others.
static uid_t trace_owner(void) {
    struct stat status;
    return lstat(gpui_file_path(), &status) == 0 ? status.st_uid : geteuid();
}

// In a shared folder, anyone can put a file of theirs, or a hard link, under the lock's name.
static bool is_planted(int descriptor) {
    struct stat status;
    return fstat(descriptor, &status) == 0 &&
           (!S_ISREG(status.st_mode) || status.st_nlink > 1 || status.st_uid != trace_owner());
}

// Where no lock can be had, two samplers are better than none. A record lock, unlike flock, does
// not pass to a forked child.
static bool try_lock(void) {
    const struct gpui_header *header = gpui_file_header;
    const char *trace = gpui_file_path();
    snprintf(election.path, sizeof election.path, "%.*s/.host-%.8s-%" PRIu64 "-%u.lock",
             (int)(strrchr(trace, '/') - trace), trace, header->boot_id, header->pid_namespace,
             header->uid);
    int descriptor =
        open(election.path, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK, 0600);
    if (descriptor < 0) {
        return true;
    }
    struct flock lock = {.l_type = F_WRLCK};
    struct stat status;
    bool elected = false;
    if (is_planted(descriptor)) {
        elected = true;
    } else if (fcntl(descriptor, F_SETLK, &lock) != 0) {
        elected = (errno != EAGAIN && errno != EACCES) || holder_is_stopped(descriptor);
    } else if (fstat(descriptor, &status) == 0 && status.st_nlink) { // else it was just given up
        election.holds_lock = true;
        election.descriptor = descriptor;
        election.file = status;
        return true;
    }
    close(descriptor);
    return elected;
}

// With no descriptors of its own, the program may have closed this one, and reused its number.
static bool still_holds_lock(void) {
    struct stat status;
    return election.holds_lock &&
           (gpui_private_descriptors ||
            (fstat(election.descriptor, &status) == 0 && status.st_ino == election.file.st_ino &&
             status.st_dev == election.file.st_dev));
}

void gpui_stand_for_election(void) {
    election.holds_lock = still_holds_lock();
    bool elected = election.holds_lock || try_lock() || (gpui_file_header->flags & GPUI_HOST_ONLY);
    __atomic_store_n(&election.elected, elected, __ATOMIC_RELAXED);
}

bool gpui_elected(void) {
    return __atomic_load_n(&election.elected, __ATOMIC_RELAXED);
}

void gpui_resign(void) {
    if (still_holds_lock()) {
        unlink(election.path);
        close(election.descriptor);
    }
    election.holds_lock = false;
}

void gpui_election_forget(void) {
    memset(&election, 0, sizeof election);
}
