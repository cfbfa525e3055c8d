#include "libgpuinterpose/samplers/disks.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/system/clock.h"
#include "common/system/mounts.h"
#include "libgpuinterpose/buffers/names.h"
#include "libgpuinterpose/samplers/tasks.h"

enum {
    MAX_DEVICES = 256,
    SECTOR_BYTES = 512, // in /proc/diskstats, whatever the disk's own
};

// Columns after a device's name.
enum {
    SECTORS_READ = 2,
    SECTORS_WRITTEN = 6,
    BUSY_MS = 9,
    COLUMNS,
};

struct device {
    unsigned long numbers[2];
    bool whole; // not a partition or a volume, whose traffic its disk counts too
    uint64_t totals[COLUMNS];
};

static struct {
    struct device devices[MAX_DEVICES];
    size_t count;
    struct gpui_proc_file file;
} disks;

static struct device *find_device(unsigned long major, unsigned long minor, const char *name,
                                  const uint64_t *totals) {
    for (size_t i = 0; i < disks.count; i++) {
        if (disks.devices[i].numbers[0] == major && disks.devices[i].numbers[1] == minor) {
            return &disks.devices[i];
        }
    }
    if (disks.count == MAX_DEVICES) {
        return NULL;
    }
    char numbers[48];
    char disk[64];
    snprintf(numbers, sizeof numbers, "%lu:%lu", major, minor);
    gpui_disk_of("/sys/dev/block", numbers, disk, sizeof disk);
    struct device *device = &disks.devices[disks.count++];
    *device = (struct device){{major, minor}, strcmp(disk, name) == 0, {0}};
    memcpy(device->totals, totals, sizeof device->totals);
    return device;
}

static void sample_line(struct gpui_writer *writer, struct gpui_span span, char *line) {
    unsigned long major = strtoul(line, &line, 10);
    unsigned long minor = strtoul(line, &line, 10);
    char *name = strtok_r(line, " ", &line);
    uint64_t totals[COLUMNS];
    for (int column = 0; column < COLUMNS; column++) {
        totals[column] = name ? strtoull(line, &line, 10) : 0;
    }
    bool used = totals[SECTORS_READ] || totals[SECTORS_WRITTEN];
    struct device *device = used ? find_device(major, minor, name, totals) : NULL;
    if (!device || !device->whole || memcmp(totals, device->totals, sizeof totals) == 0) {
        return;
    }
    union gpui_fields fields = {.signal = {.span = span, .type = GPUI_SIGNAL_DISK}};
    fields.signal.disk = (struct gpui_disk_signal){
        .name = gpui_name_text(name),
        .read_bytes =
            gpui_growth(device->totals[SECTORS_READ], totals[SECTORS_READ]) * SECTOR_BYTES,
        .written_bytes =
            gpui_growth(device->totals[SECTORS_WRITTEN], totals[SECTORS_WRITTEN]) * SECTOR_BYTES,
        .busy_ns = gpui_growth(device->totals[BUSY_MS], totals[BUSY_MS]) * GPUI_MS,
    };
    memcpy(device->totals, totals, sizeof totals);
    if (span.start_ns) {
        gpui_write_event(writer, GPUI_SIGNAL, &fields);
    }
}

void gpui_disks_sample(struct gpui_writer *writer, struct gpui_span span, char *text, size_t size) {
    gpui_reread_whole(&disks.file, "/proc", "diskstats", text, size);
    for (char *end = strchr(text, '\n'); end; end = strchr(text, '\n')) {
        *end = '\0';
        sample_line(writer, span, text);
        text = end + 1;
    }
}
