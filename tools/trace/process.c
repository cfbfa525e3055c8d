#include "tools/trace/process.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "tools/trace/compression.h"

#define TERMINATE(text) ((text)[sizeof(text) - 1] = '\0')

struct gpui_process *gpui_process_new(const char *path, const struct gpui_header *header) {
    if (header->version != GPUI_TRACE_VERSION) {
        gpui_message("%s: trace format %u, but this gpuinterpose reads format %d; use a newer one",
                     path, header->version, GPUI_TRACE_VERSION);
        return NULL;
    }
    struct gpui_process *process = gpui_allocate(1, sizeof *process);
    struct gpui_header *own = &process->header;
    *own = *header;
    TERMINATE(own->boot_id);
    TERMINATE(own->host);
    TERMINATE(own->user);
    TERMINATE(own->label);
    TERMINATE(own->job);
    TERMINATE(own->light_reason);
    TERMINATE(own->unwinder);
    TERMINATE(own->executable);
    TERMINATE(own->command);
    process->path = gpui_format("%s", path);
    process->end_ns = gpui_max(own->alive_ns, own->anchor_ns);
    uint64_t identity[] = {gpui_hash(own->boot_id, strlen(own->boot_id)), own->pid_namespace,
                           own->anchor_ns, own->anchor_wall_ns};
    snprintf(process->id, sizeof process->id, "%u-%08x", own->pid,
             (uint32_t)gpui_hash(identity, sizeof identity));
    return process;
}

void gpui_process_mark_damaged(struct gpui_process *process, const char *how) {
    if (!process->damaged) {
        gpui_message("%s: %s; using what is whole of pid %u", process->path, how,
                     process->header.pid);
    }
    process->damaged = true;
}

struct gpui_bytes gpui_process_read_chunk(struct gpui_process *process, int descriptor,
                                          const struct gpui_chunk_entry *entry, uint8_t *payload) {
    size_t size = entry->header.committed_bytes;
    off_t offset = (off_t)entry->offset;
    if (entry->compressed_bytes) {
        if (!gpui_read_compressed(descriptor, entry->offset, entry->compressed_bytes, payload,
                                  size)) {
            gpui_process_mark_damaged(process, "a chunk is damaged");
            size = 0;
        }
        return (struct gpui_bytes){payload, size};
    }
    struct gpui_chunk_header now;
    if (pread(descriptor, payload, size, offset) != (ssize_t)size ||
        pread(descriptor, &now, sizeof now, offset - (off_t)sizeof now) != sizeof now ||
        now.magic != GPUI_CHUNK_MAGIC || now.sequence != entry->header.sequence) {
        gpui_process_mark_damaged(process, "a chunk was overwritten while it was being read");
        size = 0;
    }
    return (struct gpui_bytes){payload, size};
}

static void read_names(struct gpui_process *process, int descriptor,
                       const struct gpui_chunk_entry *entry) {
    uint8_t payload[GPUI_CHUNK_PAYLOAD_BYTES];
    struct gpui_bytes input = gpui_process_read_chunk(process, descriptor, entry, payload);
    struct gpui_codec codec = {0};
    struct gpui_record record;
    while (input.size) {
        if (!gpui_decode(&codec, &input, &record) || !gpui_names_add(&process->names, &record)) {
            gpui_process_mark_damaged(process, "a name is damaged");
            return;
        }
    }
}

void gpui_process_add_chunk(struct gpui_process *process, int descriptor,
                            const struct gpui_chunk_entry *entry) {
    const struct gpui_chunk_header *header = &entry->header;
    if (header->magic != GPUI_CHUNK_MAGIC || header->committed_bytes > GPUI_CHUNK_PAYLOAD_BYTES) {
        gpui_process_mark_damaged(process, "a chunk is damaged");
        return;
    }
    *GPUI_APPEND(process->chunks) = *entry;
    if (header->holds_names) {
        read_names(process, descriptor, entry);
        return;
    }
    process->end_ns = gpui_max(process->end_ns, header->last_ns);
    // A polling loop that the trace ends in has no record, but its queries were made.
    process->counts[GPUI_CALL_SYNC] += header->open_start_ns && header->open_polls;
    for (unsigned kind = 0; kind < GPUI_EVENT_KINDS; kind++) {
        process->counts[kind] += header->counts[kind];
        if (header->counts[kind] && gpui_kind_in(kind, GPUI_WORK_MASK)) {
            process->work_end_ns = gpui_max(process->work_end_ns, header->last_ns);
        }
    }
}

uint64_t gpui_process_count(const struct gpui_process *process, unsigned mask) {
    uint64_t count = 0;
    for (unsigned kind = 0; kind < GPUI_EVENT_KINDS; kind++) {
        if (gpui_kind_in(kind, mask)) {
            count += process->counts[kind] + process->header.dropped[kind];
        }
    }
    return count;
}

uint64_t gpui_process_dropped(const struct gpui_process *process) {
    uint64_t dropped = process->header.cupti_dropped;
    for (unsigned kind = 0; kind < GPUI_EVENT_KINDS; kind++) {
        dropped += process->header.dropped[kind];
    }
    return dropped;
}

bool gpui_same_process(const struct gpui_process *a, const struct gpui_process *b) {
    return strcmp(a->id, b->id) == 0;
}

bool gpui_same_program(const struct gpui_process *a, const struct gpui_process *b) {
    return strcmp(gpui_base_name(a->header.executable), gpui_base_name(b->header.executable)) == 0;
}

bool gpui_same_host(const struct gpui_process *a, const struct gpui_process *b) {
    // Containers have host names of their own, so a name counts only where the boot id is hidden.
    return strcmp(a->header.boot_id, b->header.boot_id) == 0 &&
           (a->header.boot_id[0] || strcmp(a->header.host, b->header.host) == 0);
}

uint64_t gpui_process_wall_start_ns(const struct gpui_process *process) {
    return process->header.anchor_ns + (uint64_t)process->wall_offset_ns;
}

void gpui_process_free(struct gpui_process *process) {
    gpui_names_free(&process->names);
    free(process->chunks.items);
    free(process->recollection);
    free(process->path);
    free(process);
}
