#include "tests/unit/support/live_host.h"

#include <inttypes.h>
#include <unistd.h>

#include "tools/output/advice/live_process.h"

#define TEXT(...) unit_defer(free, gpui_format(__VA_ARGS__))

static void restore(void *folder) {
    gpui_proc_folder = folder;
}

static void link_to(const char *target, const char *name) {
    char *path = unit_file(name, "");
    assert_int_equal(unlink(path), 0);
    assert_int_equal(symlink(target, path), 0);
}

void live_host_add(struct live_process process) {
    uint32_t pid = process.pid;
    uint64_t start_ticks = process.in_container ? CONTAINERS_START_TICKS : pid;
    unit_file(TEXT("proc/%u/stat", pid),
              TEXT("%u (job) %c %u 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 1 0 %" PRIu64
                   " 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0\n",
                   pid, process.state ? process.state : 'R',
                   process.parent_pid ? process.parent_pid : SHELL,
                   process.start_ticks ? process.start_ticks : start_ticks));
    unit_file(TEXT("proc/%u/status", pid),
              TEXT("Name:\tjob\nUid:\t%u\t0\nNSpid:\t%u%s\n", process.uid, pid,
                   process.in_container ? "\t1" : ""));
    unit_file(TEXT("proc/%u/maps", pid),
              TEXT("1000-2000 r-xp 00000000 08:01 7 %s\n",
                   process.mapped_file ? process.mapped_file : "/usr/lib/libcuda.so.1"));
    unit_file(TEXT("proc/%u/cgroup", pid),
              TEXT("0::%s\n", process.cgroup ? process.cgroup : "/user.slice/session-1.scope"));
    link_to(TEXT("pid:[%" PRIu64 "]",
                 process.in_container ? container_of(pid) : GPUI_ROOT_PID_NAMESPACE),
            TEXT("proc/%u/ns/pid", pid));
}

void live_host_start(uint32_t readers_uid, const char *boot_id) {
    unit_defer(restore, (void *)gpui_proc_folder);
    gpui_proc_folder = unit_path("proc");
    unit_file("proc/sys/kernel/random/boot_id", TEXT("%s\n", boot_id ? boot_id : "first-boot"));
    link_to(TEXT("%d", READER), "proc/self");
    live_host_add((struct live_process){.pid = SHELL, .parent_pid = 1, .uid = readers_uid});
    live_host_add((struct live_process){.pid = READER, .uid = readers_uid});
}
