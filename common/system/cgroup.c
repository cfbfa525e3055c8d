#include "common/system/cgroup.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/system/clock.h"
#include "common/system/mounts.h"
#include "common/system/proc.h"

// Version 1 writes "no limit" as a number near the largest.
#define NO_MEMORY_LIMIT (UINT64_C(1) << 60)

static bool lists(const char *list, size_t length, const char *item) {
    for (size_t at = 0; at <= length; at++) {
        size_t size = strcspn(list + at, ",:");
        if (size == strlen(item) && strncmp(list + at, item, size) == 0) {
            return true;
        }
        at += size;
    }
    return false;
}

bool gpui_cgroup_of(const char *groups, const char *controller, char *group, size_t size) {
    for (const char *line = groups; *line;) {
        size_t length = strcspn(line, "\n");
        const char *first = memchr(line, ':', length);
        const char *second =
            first ? memchr(first + 1, ':', length - (size_t)(first + 1 - line)) : NULL;
        if (second && lists(first + 1, (size_t)(second - first - 1), controller)) {
            snprintf(group, size, "%.*s", (int)(line + length - second - 1), second + 1);
            return true;
        }
        line += length + (line[length] != '\0');
    }
    return false;
}

// Returns the length of the mount point that starts `folder`; 0 if the controller is not mounted.
static size_t find_folder(const char *groups, const char *mounts, const char *controller,
                          char *folder) {
    char group[GPUI_CGROUP_PATH_BYTES / 2];
    bool first_version = gpui_cgroup_of(groups, controller, group, sizeof group);
    if (!first_version && !gpui_cgroup_of(groups, "", group, sizeof group)) {
        return 0;
    }
    for (struct gpui_mount mount; gpui_next_mount(&mounts, &mount);) {
        // A container may have only its own part of the tree mounted.
        size_t above = strcmp(mount.root, "/") == 0 ? 0 : strlen(mount.root);
        if (strcmp(mount.type, first_version ? "cgroup" : "cgroup2") == 0 &&
            (!first_version || lists(mount.options, strlen(mount.options), controller)) &&
            strncmp(group, mount.root, above) == 0 && (!group[above] || group[above] == '/')) {
            const char *below = strcmp(group + above, "/") == 0 ? "" : group + above;
            snprintf(folder, GPUI_CGROUP_PATH_BYTES, "%s%s", mount.point, below);
            return strlen(mount.point);
        }
    }
    return 0;
}

static bool to_parent(char *folder, size_t top) {
    char *slash = strrchr(folder + top, '/');
    if (slash) {
        *slash = '\0';
    }
    return slash != NULL;
}

static size_t read_in(const char *folder, const char *name, char *text, size_t size) {
    char path[GPUI_CGROUP_PATH_BYTES + 32];
    snprintf(path, sizeof path, "%s/%s", folder, name);
    return gpui_read_small_file(path, text, size);
}

// 0 for "max", -1 or no file.
static uint64_t number_in(const char *folder, const char *name) {
    char text[64];
    read_in(folder, name, text, sizeof text);
    return text[0] == '-' ? 0 : strtoull(text, NULL, 10);
}

static void consider_quota(const char *folder, struct gpui_cgroup_limits *limits) {
    char text[64];
    bool second_version = read_in(folder, "cpu.max", text, sizeof text);
    uint64_t quota_us =
        second_version ? strtoull(text, NULL, 10) : number_in(folder, "cpu.cfs_quota_us");
    uint64_t period_us =
        second_version ? gpui_number_after(text, " ") : number_in(folder, "cpu.cfs_period_us");
    if (quota_us && period_us &&
        (!limits->quota_us || quota_us * limits->period_us < limits->quota_us * period_us)) {
        limits->quota_us = quota_us;
        limits->period_us = period_us;
        snprintf(limits->cpu_folder, sizeof limits->cpu_folder, "%s", folder);
    }
}

static void consider_memory(const char *folder, struct gpui_cgroup_limits *limits) {
    static const char *const names[] = {"memory.max", "memory.high", "memory.limit_in_bytes"};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        uint64_t bytes = number_in(folder, names[i]);
        if (bytes &&
            bytes < (limits->memory_limit_bytes ? limits->memory_limit_bytes : NO_MEMORY_LIMIT)) {
            limits->memory_limit_bytes = bytes;
            snprintf(limits->memory_folder, sizeof limits->memory_folder, "%s", folder);
        }
    }
}

void gpui_find_cgroup_limits(const char *groups, const char *mounts,
                             struct gpui_cgroup_limits *limits) {
    memset(limits, 0, sizeof *limits);
    char folder[GPUI_CGROUP_PATH_BYTES];
    size_t top = find_folder(groups, mounts, "cpu", folder);
    for (bool more = top; more; more = to_parent(folder, top)) {
        consider_quota(folder, limits);
    }
    top = find_folder(groups, mounts, "memory", folder);
    snprintf(limits->memory_folder, sizeof limits->memory_folder, "%s", top ? folder : "");
    for (bool more = top; more; more = to_parent(folder, top)) {
        consider_memory(folder, limits);
    }
}

struct gpui_cgroup_counts gpui_read_cgroup_counts(const struct gpui_cgroup_limits *limits) {
    struct gpui_cgroup_counts counts = {0};
    char text[1024];
    if (limits->quota_us && read_in(limits->cpu_folder, "cpu.stat", text, sizeof text)) {
        counts.throttled_periods = gpui_number_after(text, "nr_throttled ");
        counts.throttled_ns = gpui_number_after(text, "throttled_usec ") * GPUI_US +
                              gpui_number_after(text, "throttled_time ");
    }
    if (limits->memory_folder[0] &&
        read_in(limits->memory_folder, "memory.pressure", text, sizeof text)) {
        counts.memory_stall_ns = gpui_number_after(text, "total=") * GPUI_US;
    }
    if (limits->memory_limit_bytes) {
        counts.memory_bytes = number_in(limits->memory_folder, "memory.current") +
                              number_in(limits->memory_folder, "memory.usage_in_bytes");
    }
    return counts;
}
