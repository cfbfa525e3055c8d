// The reading of a merged file; merging.c writes it.
#include "tools/trace/merged_file.h"

#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "tools/trace/compression.h"
#include "tools/trace/limits.h"
#include "tools/trace/packed_chunk.h"
#include "tools/trace/progress.h"
#include "tools/trace/upgrade.h"

#define ZSTD_MAGIC "\x28\xb5\x2f\xfd"

enum {
    ZSTD_MAGIC_BYTES = sizeof ZSTD_MAGIC - 1,
};

struct reader {
    const char *path;
    int descriptor;
    uint64_t file_bytes;
    gpui_processes *processes;
    struct gpui_process *process; // whose chunks follow; NULL: they are left out
};

uint16_t gpui_chunk_checksum(const struct gpui_chunk_header *header) {
    uint16_t words[sizeof *header / sizeof(uint16_t)];
    memcpy(words, header, sizeof words);
    uint32_t sum = 0;
    for (size_t i = 0; i < GPUI_COUNT_OF(words); i++) {
        sum += words[i];
    }
    return (uint16_t)(sum % UINT16_MAX + 1);
}

// False if there is none at `at`, or the file ends before it does.
static bool read_section(const struct reader *reader, uint64_t at, struct gpui_section *section) {
    return pread(reader->descriptor, section, sizeof *section, (off_t)at) == sizeof *section &&
           section->kind && at + sizeof *section + section->bytes <= reader->file_bytes;
}

static bool read_page(const struct reader *reader, uint64_t at, struct gpui_section section,
                      union gpui_header_page *page) {
    return gpui_read_compressed(reader->descriptor, at + sizeof section, section.bytes, page,
                                sizeof *page) &&
           memcmp(page->header.magic, GPUI_TRACE_MAGIC, GPUI_MAGIC_BYTES) == 0;
}

static void read_process(struct reader *reader, struct gpui_section section,
                         const struct gpui_header *header) {
    struct gpui_process *process = gpui_process_new(reader->processes, reader->path, header);
    if (process) {
        process->ended = section.value < GPUI_ENDED_COUNT ? section.value : GPUI_ENDED_UNKNOWN;
        process->symbols_resolved = true;
    }
    reader->process = process;
}

// False if the section is no chunk.
static bool read_chunk(const struct reader *reader, uint64_t at, struct gpui_section section) {
    struct gpui_chunk_entry entry = {.offset = at + sizeof section + sizeof entry.header};
    bool is_chunk = section.bytes > sizeof entry.header &&
                    section.bytes <= sizeof entry.header + GPUI_MAX_FRAME_BYTES &&
                    pread(reader->descriptor, &entry.header, sizeof entry.header,
                          (off_t)(at + sizeof section)) == sizeof entry.header;
    bool is_intact = !section.value || section.value == gpui_chunk_checksum(&entry.header);
    if (reader->process) {
        gpui_upgrade_chunk_header(reader->process->stored_version, &entry.header);
    }
    entry.packed = entry.header.magic == GPUI_PACKED_MAGIC && !entry.header.holds_names;
    if (!is_chunk || (section.kind != GPUI_SECTION_CHUNK && !entry.packed &&
                      entry.header.magic != GPUI_CHUNK_MAGIC)) {
        return false;
    }
    entry.compressed_bytes = section.bytes - (uint32_t)sizeof entry.header;
    if (!is_intact) {
        entry.header.magic = 0; // none of it can be trusted
    } else if (entry.packed) {
        entry.header.magic = GPUI_CHUNK_MAGIC;
    }
    if (reader->process) {
        gpui_progress_show("opening", reader->process, (double)at / (double)reader->file_bytes);
        gpui_process_add_chunk(reader->process, &entry);
    }
    return true;
}

// False if it is not what it says. A section's kind has no checksum, so its content has the last
// word: were a process skipped as an unknown kind, its chunks would go to the one before.
static bool take_section(struct reader *reader, uint64_t at, struct gpui_section section) {
    union gpui_header_page page;
    if (read_page(reader, at, section, &page)) {
        read_process(reader, section, &page.header);
        return true;
    }
    if (section.kind == GPUI_SECTION_DAMAGE && !section.bytes) {
        if (reader->process) {
            gpui_process_mark_damaged(
                reader->process, at,
                "it was merged from a damaged trace, of which part is missing");
        }
        return true;
    }
    struct gpui_window window;
    if (section.kind == GPUI_SECTION_WINDOW &&
        gpui_read_compressed(reader->descriptor, at + sizeof section, section.bytes, &window,
                             sizeof window)) {
        if (reader->process) {
            reader->process->window = window;
        }
        return true;
    }
    return read_chunk(reader, at, section) || section.kind > GPUI_SECTION_WINDOW;
}

// The first whole process section that starts after `at`, or the end of the file.
static uint64_t find_process_after(const struct reader *reader, uint64_t at) {
    struct gpui_section section;
    union gpui_header_page page;
    uint8_t block[4096];
    for (uint64_t from = at + 1 + sizeof section;;) {
        ssize_t size = pread(reader->descriptor, block, sizeof block, (off_t)from);
        if (size < ZSTD_MAGIC_BYTES) {
            return reader->file_bytes;
        }
        const uint8_t *frame = memmem(block, (size_t)size, ZSTD_MAGIC, ZSTD_MAGIC_BYTES);
        from += frame ? (uint64_t)(frame - block) : (uint64_t)size - ZSTD_MAGIC_BYTES;
        uint64_t start = from - sizeof section;
        if (frame && read_section(reader, start, &section) &&
            section.kind == GPUI_SECTION_PROCESS && read_page(reader, start, section, &page)) {
            return start;
        }
        from++;
    }
}

static void warn_of_gap(const struct reader *reader, uint64_t from, uint64_t to) {
    char *gap = to < reader->file_bytes
                    ? gpui_format("damaged; bytes %" PRIu64 " to %" PRIu64 " are", from, to)
                    : gpui_format("cut short or damaged; all after byte %" PRIu64 " is", from);
    if (reader->process) {
        gpui_process_mark_damaged(reader->process, from,
                                  "the merged file is %s missing, which may hold the rest of this "
                                  "process and other processes",
                                  gap);
    } else {
        gpui_message("%s: the merged file is %s missing, with the processes there", reader->path,
                     gap);
    }
    free(gap);
}

// Returns whether the file is whole.
static bool read_sections(struct reader *reader) {
    bool whole = true;
    uint64_t at = sizeof(struct gpui_merged_header);
    uint64_t last_taken = at;
    while (reader->process || reader->processes->count < GPUI_MAX_PROCESSES) {
        struct gpui_section section;
        bool fits = read_section(reader, at, &section);
        if (fits && section.kind == GPUI_SECTION_END && at + sizeof section == reader->file_bytes) {
            return whole;
        }
        if (fits && take_section(reader, at, section)) {
            last_taken = at;
            at += sizeof section + section.bytes;
            continue;
        }
        // The fault may be in the length of the section before.
        uint64_t next = find_process_after(reader, last_taken);
        warn_of_gap(reader, next > at || next == reader->file_bytes ? at : last_taken, next);
        if (next >= reader->file_bytes) {
            return false;
        }
        whole = false;
        reader->process = NULL;
        at = last_taken = next;
    }
    gpui_message("%s: all after byte %" PRIu64
                 " is left out, since at most %d processes are read at once",
                 reader->path, at, GPUI_MAX_PROCESSES);
    return false;
}

bool gpui_read_merged_file(const char *path, int descriptor, gpui_processes *processes) {
    struct gpui_merged_header header = {0};
    if (pread(descriptor, &header, sizeof header, 0) != sizeof header &&
        header.version <= GPUI_MERGED_VERSION) {
        gpui_message("%s: the merged file is cut short inside its header", path);
        return false;
    }
    if (!gpui_check_version(path, "merged", header.version, GPUI_MERGED_VERSION)) {
        return false;
    }
    size_t count_before = processes->count;
    off_t end = lseek(descriptor, 0, SEEK_END);
    struct reader reader = {path, descriptor, end > 0 ? (uint64_t)end : 0, processes, NULL};
    if (read_sections(&reader) && processes->count == count_before) {
        gpui_message("%s: the merged file holds no readable process", path);
    }
    return processes->count > count_before;
}
