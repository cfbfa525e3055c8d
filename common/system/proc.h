// Reads what /proc tells of this host, a process and a thread.
#ifndef GPUI_SYSTEM_PROC_H
#define GPUI_SYSTEM_PROC_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct gpui_proc_stat {
    char name[64];
    char state;
    uint64_t start_ticks;
    uint32_t core;
};

// Reads up to size - 1 bytes and ends them with a NUL. Returns their number: 0 on any failure.
size_t gpui_read_small_file(const char *path, char *buffer, size_t size);

bool gpui_parse_stat(const char *text, struct gpui_proc_stat *stat);
bool gpui_read_stat(const char *path, struct gpui_proc_stat *stat);

// The totals of a schedstat file. False where the kernel has none.
bool gpui_read_schedstat(const char *path, uint64_t *on_core_ns, uint64_t *runnable_ns);

// Empty, or 0, where hidden.
void gpui_read_boot_id(char *buffer, size_t size);
uint64_t gpui_own_pid_namespace(void);

// The cores that a thread may use, as taskset takes them: "0-3,8". Empty on failure.
void gpui_read_affinity(int tid, char *buffer, size_t size);

#endif
