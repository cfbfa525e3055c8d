// Reads the lines of a mountinfo file, and finds the disk under a device.
#ifndef GPUI_SYSTEM_MOUNTS_H
#define GPUI_SYSTEM_MOUNTS_H

#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

struct gpui_mount {
    unsigned long id;
    char device[24]; // "8:1"
    char root[256];  // the folder of the file system that is mounted
    char point[256];
    char type[32];
    char options[256];
};

// Takes the next line off the text. False at its end.
bool gpui_next_mount(const char **text, struct gpui_mount *mount);

bool gpui_is_network_file_system(const char *type);

// The whole disk under a partition or a volume, by its name in /proc/diskstats; empty if there is
// none. `devices` is the folder /sys/dev/block.
void gpui_disk_of(const char *devices, const char *device, char *name, size_t size);

#endif
