#include "libgpuinterpose/recorder/free_space.h"

#include <stdbool.h>
#include <stdio.h>
#include <sys/quota.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#define LARGEST_RESERVE_BYTES (UINT64_C(2) << 30)

enum {
    RESERVE_PARTS = 10,
    // Other recorders may be taking the same room, so each takes only a part of it at a time.
    SHARERS = 64,
    LEAST_STEP_BYTES = 32768,
    LONGEST_STEP_BYTES = 4 << 20,
    QUOTA_BLOCK_BYTES = 1024,
    QUOTACTL_FD_CALL = 443, // older headers lack it
};

static uint64_t smaller(uint64_t a, uint64_t b) {
    return a < b ? a : b;
}

static uint64_t beyond_reserve(uint64_t size_bytes, uint64_t free_bytes) {
    uint64_t reserve_bytes = smaller(size_bytes / RESERVE_PARTS, LARGEST_RESERVE_BYTES);
    return free_bytes - smaller(free_bytes, reserve_bytes);
}

static uint64_t spare_on_disk(int descriptor) {
    struct statvfs disk;
    return fstatvfs(descriptor, &disk) == 0 && disk.f_blocks // else it does not tell its size
               ? beyond_reserve(disk.f_blocks * disk.f_frsize, disk.f_bavail * disk.f_frsize)
               : UINT64_MAX;
}

static bool read_quota(int descriptor, dev_t disk, unsigned type, unsigned id,
                       struct dqblk *quota) {
    unsigned command = QCMD((unsigned)Q_GETQUOTA, type);
    if (syscall(QUOTACTL_FD_CALL, descriptor, command, id, quota) == 0) {
        return true;
    }
    char device[48]; // before Linux 5.14
    snprintf(device, sizeof device, "/dev/block/%u:%u", major(disk), minor(disk));
    return quotactl((int)command, device, (int)id, (char *)quota) == 0;
}

// The soft limit counts, since writes beyond it fail once their time of grace is over.
static uint64_t spare_in_quota(int descriptor, dev_t disk, unsigned type, unsigned id) {
    struct dqblk quota = {0};
    if (!read_quota(descriptor, disk, type, id, &quota)) {
        return UINT64_MAX;
    }
    uint64_t blocks = quota.dqb_bsoftlimit ? quota.dqb_bsoftlimit : quota.dqb_bhardlimit;
    uint64_t size_bytes = blocks * QUOTA_BLOCK_BYTES;
    return blocks ? beyond_reserve(size_bytes, size_bytes - smaller(size_bytes, quota.dqb_curspace))
                  : UINT64_MAX;
}

// A project's quota shows as the size of the disk.
uint64_t gpui_spare_bytes(int descriptor) {
    uint64_t spare_bytes = spare_on_disk(descriptor);
    struct stat file;
    if (fstat(descriptor, &file) == 0) {
        uint64_t of_user = spare_in_quota(descriptor, file.st_dev, USRQUOTA, file.st_uid);
        uint64_t of_group = spare_in_quota(descriptor, file.st_dev, GRPQUOTA, file.st_gid);
        spare_bytes = smaller(spare_bytes, smaller(of_user, of_group));
    }
    return smaller(smaller(spare_bytes, spare_bytes / SHARERS + LEAST_STEP_BYTES),
                   LONGEST_STEP_BYTES);
}
