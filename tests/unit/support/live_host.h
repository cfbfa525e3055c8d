// A made-up /proc, for the host on which the tool reads the traces. It lasts until the case ends.
#ifndef GPUI_UNIT_LIVE_HOST_H
#define GPUI_UNIT_LIVE_HOST_H

#include "tests/unit/support/host.h"

enum {
    READER = 70, // the tool, started from SHELL
    USERS_UID = 1000,
};

// What is zero is as the made-up traces have it.
struct live_process {
    uint32_t pid;
    uint32_t parent_pid;
    bool in_container;
    uint32_t uid;
    uint64_t start_ticks;
    char state;
    const char *mapped_file;
    const char *cgroup;
};

// With the shell and the tool, in the root namespace. `boot_id` may be NULL.
void live_host_start(uint32_t readers_uid, const char *boot_id);

// Each pid once.
void live_host_add(struct live_process process);

#endif
