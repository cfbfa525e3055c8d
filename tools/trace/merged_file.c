#include "tools/trace/merged_file.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "tools/trace/compression.h"
#include "tools/trace/symbols.h"

enum {
    MERGED_VERSION = 1,
    // Two of these fit the tail of a symbol.
    MAX_SYMBOL_TEXT_BYTES = GPUI_MAX_TAIL_BYTES / 2 - 1,
};

enum section_kind {
    SECTION_PROCESS = 1, // a frame with a gpui_header; the chunks that follow are its own
    SECTION_CHUNK,       // a gpui_chunk_header, then a frame with its payload
    SECTION_END,
    SECTION_DAMAGE, // empty: part of this process's trace could not be read for the merge
};

struct file_header {
    char magic[GPUI_MAGIC_BYTES];
    uint32_t version;
    uint32_t reserved;
};

struct section {
    uint16_t kind;
    uint16_t ended; // of a process
    uint32_t bytes; // that follow
};

static struct gpui_process *read_process(const char *path, int descriptor, uint64_t offset,
                                         struct section section) {
    union {
        struct gpui_header header;
        uint8_t bytes[GPUI_HEADER_BYTES];
    } page;
    if (!gpui_read_compressed(descriptor, offset, section.bytes, &page, sizeof page)) {
        gpui_message("%s: the header of a process is damaged; leaving that process out", path);
        return NULL;
    }
    struct gpui_process *process = gpui_process_new(path, &page.header);
    if (process) {
        process->ended = section.ended < GPUI_ENDED_COUNT ? section.ended : GPUI_ENDED_UNKNOWN;
        process->symbols_resolved = true;
    }
    return process;
}

static void read_chunk(struct gpui_process *process, int descriptor, uint64_t offset,
                       struct section section) {
    struct gpui_chunk_entry entry = {.offset = offset + sizeof entry.header};
    if (section.bytes > sizeof entry.header && pread(descriptor, &entry.header, sizeof entry.header,
                                                     (off_t)offset) == sizeof entry.header) {
        entry.compressed_bytes = section.bytes - (uint32_t)sizeof entry.header;
    }
    gpui_process_add_chunk(process, descriptor, &entry);
}

bool gpui_read_merged_file(const char *path, int descriptor, gpui_processes *processes) {
    struct file_header header = {.version = MERGED_VERSION};
    if (pread(descriptor, &header, sizeof header, 0) < 0 || header.version != MERGED_VERSION) {
        gpui_message("%s: merged format %u, but this gpuinterpose reads format %d; use a newer one",
                     path, header.version, MERGED_VERSION);
        return false;
    }
    size_t count_before = processes->count;
    uint64_t file_bytes = (uint64_t)lseek(descriptor, 0, SEEK_END);
    struct gpui_process *process = NULL;
    struct section section = {0};
    for (uint64_t at = sizeof header; section.kind != SECTION_END; at += section.bytes) {
        bool whole = pread(descriptor, &section, sizeof section, (off_t)at) == sizeof section;
        at += sizeof section;
        if (!whole || !section.kind || at + section.bytes > file_bytes) {
            if (process) {
                gpui_process_mark_damaged(process, "the merged file is cut short or damaged");
            } else {
                gpui_message("%s: the merged file is cut short or damaged", path);
            }
            return processes->count > count_before;
        }
        if (section.kind == SECTION_PROCESS) {
            process = read_process(path, descriptor, at, section);
            if (process) {
                *GPUI_APPEND(*processes) = process;
            }
        } else if (section.kind == SECTION_CHUNK && process) {
            read_chunk(process, descriptor, at, section);
        } else if (section.kind == SECTION_DAMAGE && process) {
            gpui_process_mark_damaged(process, "it was merged from a damaged trace");
        }
    }
    if (processes->count == count_before) {
        gpui_message("%s: the merged file holds no readable process", path);
    }
    return processes->count > count_before;
}

static bool write_mark(FILE *out, enum section_kind kind) {
    return fwrite(&(struct section){.kind = (uint16_t)kind}, sizeof(struct section), 1, out) == 1;
}

static bool write_section(FILE *out, struct section section, const struct gpui_chunk_header *chunk,
                          struct gpui_bytes plain) {
    uint8_t frame[GPUI_MAX_FRAME_BYTES];
    uint32_t frame_bytes = gpui_compress(plain, frame);
    if (!frame_bytes) {
        errno = ENOMEM;
        return false;
    }
    section.bytes = frame_bytes + (chunk ? (uint32_t)sizeof *chunk : 0);
    return fwrite(&section, sizeof section, 1, out) == 1 &&
           (!chunk || fwrite(chunk, sizeof *chunk, 1, out) == 1) &&
           fwrite(frame, frame_bytes, 1, out) == 1;
}

static bool write_chunk(FILE *out, struct gpui_chunk_header header, struct gpui_bytes payload) {
    header.committed_bytes = (uint32_t)payload.size;
    return write_section(out, (struct section){.kind = SECTION_CHUNK}, &header, payload);
}

static size_t encode_symbol(struct gpui_address address, const struct gpui_symbol *symbol,
                            uint8_t *out) {
    char tail[GPUI_MAX_TAIL_BYTES];
    int size = snprintf(tail, sizeof tail, "%.*s%c%.*s", MAX_SYMBOL_TEXT_BYTES, symbol->function,
                        '\0', MAX_SYMBOL_TEXT_BYTES, symbol->file);
    union gpui_fields fields = {.name = {address.module, symbol->line, address.address}};
    return gpui_encode(NULL, GPUI_NAME_SYMBOL, &fields,
                       (struct gpui_bytes){(const uint8_t *)tail, (size_t)size}, out);
}

static bool write_symbols(FILE *out, struct gpui_process *process) {
    struct gpui_names *names = &process->names;
    for (size_t id = 0; id < names->stacks.count; id++) {
        struct gpui_stack stack = gpui_stack_of(names, id);
        for (size_t frame = 0; frame < stack.count; frame++) {
            gpui_resolve(process, stack.frames[frame]);
        }
    }
    const struct gpui_chunk_header header = {.magic = GPUI_CHUNK_MAGIC, .holds_names = 1};
    uint8_t payload[GPUI_CHUNK_PAYLOAD_BYTES];
    size_t size = 0;
    bool written = true;
    for (size_t i = 0; i < names->symbols.count; i++) {
        struct gpui_address address;
        memcpy(&address, names->symbol_index.entries[i].key, sizeof address);
        for (size_t j = 0; j < names->symbols.items[i].count; j++) {
            if (size + GPUI_MAX_PACKED_BYTES + GPUI_MAX_TAIL_BYTES > sizeof payload) {
                written = written && write_chunk(out, header, (struct gpui_bytes){payload, size});
                size = 0;
            }
            size += encode_symbol(address, &names->symbols.items[i].items[j], payload + size);
        }
    }
    return written && (!size || write_chunk(out, header, (struct gpui_bytes){payload, size}));
}

static bool write_process(FILE *out, struct gpui_process *process) {
    uint8_t page[GPUI_HEADER_BYTES] = {0};
    memcpy(page, &process->header, sizeof process->header);
    int descriptor = open(process->path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0) {
        return false;
    }
    struct section section = {.kind = SECTION_PROCESS, .ended = (uint16_t)process->ended};
    bool written = write_section(out, section, NULL, (struct gpui_bytes){page, sizeof page});
    for (size_t i = 0; written && i < process->chunks.count; i++) {
        uint8_t payload[GPUI_CHUNK_PAYLOAD_BYTES];
        const struct gpui_chunk_entry *entry = &process->chunks.items[i];
        struct gpui_bytes records = gpui_process_read_chunk(process, descriptor, entry, payload);
        if (records.size == entry->header.committed_bytes) {
            written = write_chunk(out, entry->header, records);
        }
    }
    close(descriptor);
    return written && (process->symbols_resolved || write_symbols(out, process)) &&
           (!process->damaged || write_mark(out, SECTION_DAMAGE));
}

bool gpui_write_merged_file(FILE *out, const gpui_processes *processes) {
    struct file_header header = {.version = MERGED_VERSION};
    memcpy(header.magic, GPUI_MERGED_MAGIC, sizeof header.magic);
    bool written = fwrite(&header, sizeof header, 1, out) == 1;
    for (size_t i = 0; written && i < processes->count; i++) {
        written = write_process(out, processes->items[i]);
    }
    return written && write_mark(out, SECTION_END);
}
