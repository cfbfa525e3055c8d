#include "common/system/mounts.h"

#include <dirent.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sysmacros.h>
#include <unistd.h>

enum {
    MAX_STACKED_DEVICES = 8
};

bool gpui_next_mount(const char **text, struct gpui_mount *mount) {
    while (*text && **text) {
        char line[2048];
        size_t length = strcspn(*text, "\n");
        snprintf(line, sizeof line, "%.*s", (int)length, *text);
        *text += length + ((*text)[length] != '\0');
        const char *dash = strstr(line, " - ");
        mount->id = strtoul(line, NULL, 10);
        if (dash &&
            sscanf(line, "%*s %*s %23s %255s %255s", mount->device, mount->root, mount->point) ==
                3 &&
            sscanf(dash, " - %31s %*s %255s", mount->type, mount->options) == 2) {
            return true;
        }
    }
    return false;
}

bool gpui_is_network_file_system(const char *type) {
    // By their beginnings. "fuse." leaves out fuseblk, which is on a local disk.
    static const char *const types[] = {"nfs",      "cifs", "smb",    "lustre", "ceph",
                                        "9p",       "gpfs", "beegfs", "wekafs", "panfs",
                                        "virtiofs", "afs",  "fuse."};
    for (size_t i = 0; i < sizeof types / sizeof *types; i++) {
        if (strncmp(type, types[i], strlen(types[i])) == 0) {
            return strstr(type, "overlay") == NULL && strstr(type, "squash") == NULL;
        }
    }
    return strcmp(type, "fuse") == 0;
}

// Moves `folder` to the device that it is part of or built on. Of several, the first by name.
static bool step_down(char *folder) {
    char path[PATH_MAX + NAME_MAX + 16];
    snprintf(path, sizeof path, "%s/partition", folder);
    if (access(path, F_OK) == 0) {
        snprintf(path, sizeof path, "%s/..", folder);
        return realpath(path, folder) != NULL;
    }
    snprintf(path, sizeof path, "%s/slaves", folder);
    DIR *below = opendir(path);
    if (!below) {
        return false;
    }
    char first[NAME_MAX + 1] = "";
    for (const struct dirent *entry = readdir(below); entry; entry = readdir(below)) {
        if (entry->d_name[0] != '.' && (!first[0] || strcmp(entry->d_name, first) < 0)) {
            snprintf(first, sizeof first, "%s", entry->d_name);
        }
    }
    closedir(below);
    snprintf(path, sizeof path, "%s/slaves/%s", folder, first);
    return first[0] && realpath(path, folder) != NULL;
}

void gpui_disk_of(const char *devices, const char *device, char *name, size_t size) {
    char path[PATH_MAX];
    char folder[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", devices, device);
    name[0] = '\0';
    if (!realpath(path, folder)) {
        return;
    }
    for (int depth = 0; depth < MAX_STACKED_DEVICES && step_down(folder);) {
        depth++;
    }
    snprintf(name, size, "%s", strrchr(folder, '/') + 1);
}
