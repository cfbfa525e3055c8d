// numa_maps would tell exactly, but walks every page under a lock that the program needs.
#include "libgpuinterpose/samplers/placement.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "common/format/machine.h"
#include "common/system/clock.h"
#include "common/system/proc.h"
#include "libgpuinterpose/buffers/names.h"
#include "libgpuinterpose/buffers/shared.h"
#include "libgpuinterpose/samplers/job.h"

enum {
    PAGES_SAMPLED = 256
};

#define INTERVAL_NS (10 * GPUI_SECOND)

typedef void range_visitor(uint64_t start, uint64_t bytes, void *context);

// Addresses at equal distances through a set of ranges.
struct sample {
    uint64_t stride;
    uint64_t next; // from the start of the range to come
    size_t count;
    void *addresses[PAGES_SAMPLED];
};

static struct {
    uint64_t seen_ns;
    uint64_t pinned_bytes;
    bool refused; // as by a container's rules
} last;

static void visit_pinned(range_visitor *visit, void *context) {
    size_t count = __atomic_load_n(&gpui_shared->pinned_count, __ATOMIC_RELAXED);
    for (size_t i = 0; i < count && i < GPUI_MAX_PINNED_BUFFERS; i++) {
        struct gpui_pinned buffer = gpui_shared->pinned[i];
        if (buffer.start == buffer.host_start) {
            visit(buffer.start, buffer.bytes, context);
        }
    }
}

// The writable memory that belongs to no file.
static void visit_data(range_visitor *visit, void *context) {
    char path[32];
    snprintf(path, sizeof path, "/proc/%u/maps", gpui_job_pid);
    FILE *maps = fopen(path, "rce");
    if (!maps) {
        return;
    }
    char *line = NULL;
    size_t capacity = 0;
    while (getline(&line, &capacity, maps) > 0) {
        char *rest = NULL;
        uint64_t start = strtoull(line, &rest, 16);
        uint64_t end = strtoull(rest + 1, &rest, 16);
        if (strncmp(rest, " rw", strlen(" rw")) == 0 && strstr(rest, " 00:00 0 ")) {
            visit(start, end - start, context);
        }
    }
    free(line);
    fclose(maps);
}

static void add_size(uint64_t start, uint64_t bytes, void *sum) {
    (void)start;
    *(uint64_t *)sum += bytes;
}

static void pick(uint64_t start, uint64_t bytes, void *context) {
    struct sample *sample = context;
    for (; sample->next < bytes && sample->count < PAGES_SAMPLED; sample->next += sample->stride) {
        sample->addresses[sample->count++] = (void *)(start + sample->next);
    }
    sample->next -= bytes;
}

// Returns the size of the ranges. Pages that were never touched lie nowhere.
static uint64_t locate(void (*visit_ranges)(range_visitor *, void *), uint64_t *bytes_by_node) {
    uint64_t all_bytes = 0;
    visit_ranges(add_size, &all_bytes);
    struct sample sample = {.stride = all_bytes / PAGES_SAMPLED + 1};
    visit_ranges(pick, &sample);
    int nodes[PAGES_SAMPLED];
    // With no nodes to move them to, the call only tells where they are.
    last.refused =
        syscall(SYS_move_pages, gpui_job_pid, sample.count, sample.addresses, NULL, nodes, 0) != 0;
    if (!last.refused) {
        for (size_t i = 0; i < sample.count; i++) {
            if (nodes[i] >= 0 && nodes[i] < GPUI_MAX_NODES) {
                bytes_by_node[nodes[i]] += sample.stride;
            }
        }
    }
    return all_bytes;
}

static uint32_t name_allowed_nodes(void) {
    static const char key[] = "Mems_allowed_list:\t";
    char status[4096];
    char path[32];
    snprintf(path, sizeof path, "/proc/%u/status", gpui_job_pid);
    gpui_read_small_file(path, status, sizeof status);
    char *list = strstr(status, key);
    if (!list) {
        return 0;
    }
    list += strlen(key);
    list[strcspn(list, "\n")] = '\0';
    return gpui_name_text(list);
}

bool gpui_placement_is_due(void) {
    if (last.refused || !gpui_proc_is_ours()) {
        return false;
    }
    uint64_t pinned_bytes = 0;
    visit_pinned(add_size, &pinned_bytes);
    return !last.seen_ns || (pinned_bytes && pinned_bytes != last.pinned_bytes) ||
           gpui_now_ns() > last.seen_ns + INTERVAL_NS;
}

void gpui_placement_sample(struct gpui_writer *writer) {
    uint64_t pinned_bytes[GPUI_MAX_NODES] = {0};
    uint64_t all_bytes[GPUI_MAX_NODES] = {0};
    last.pinned_bytes = locate(visit_pinned, pinned_bytes);
    locate(visit_data, all_bytes);
    last.seen_ns = gpui_now_ns();
    union gpui_fields fields = {.signal = {.span = {last.seen_ns, 0}, .type = GPUI_SIGNAL_MEMORY}};
    uint32_t allowed = name_allowed_nodes();
    for (uint64_t node = 0; node < GPUI_MAX_NODES; node++) {
        if (pinned_bytes[node] || all_bytes[node]) {
            fields.signal.memory =
                (struct gpui_memory_signal){node, allowed, pinned_bytes[node], all_bytes[node]};
            gpui_write_event(writer, GPUI_SIGNAL, &fields);
        }
    }
}
