#include "libgpuinterpose/recorder/free_space.h"

#include <sys/statvfs.h>

#define LARGEST_RESERVE_BYTES (UINT64_C(2) << 30)

enum {
    RESERVE_PARTS = 10,
    // Other recorders may be taking the same room, so each takes only a part of it at a time.
    SHARERS = 64,
    LEAST_STEP_BYTES = 32768,
    LONGEST_STEP_BYTES = 4 << 20,
};

static uint64_t smaller(uint64_t a, uint64_t b) {
    return a < b ? a : b;
}

uint64_t gpui_spare_bytes(int descriptor) {
    struct statvfs disk;
    if (fstatvfs(descriptor, &disk) != 0 || !disk.f_blocks) { // it does not tell its size
        return LONGEST_STEP_BYTES;
    }
    uint64_t free_bytes = disk.f_bavail * disk.f_frsize;
    uint64_t reserve_bytes =
        smaller(disk.f_blocks * disk.f_frsize / RESERVE_PARTS, LARGEST_RESERVE_BYTES);
    uint64_t spare_bytes = free_bytes - smaller(free_bytes, reserve_bytes);
    return smaller(smaller(spare_bytes, spare_bytes / SHARERS + LEAST_STEP_BYTES),
                   LONGEST_STEP_BYTES);
}
