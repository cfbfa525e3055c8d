#include "tools/trace/checked_reads.h"

#include <unistd.h>
#include <zlib.h>

#include "common/format/checksum.h"
#include "tools/trace/upgrade.h"

enum {
    // The pauses double, and add up to 255 ms: the recorder may have lost its core in the write.
    RETRIES = 8,
    FIRST_PAUSE_US = 1000,
};

static bool pause_for_retry(bool is_live, int retry) {
    if (is_live && retry < RETRIES) {
        usleep((useconds_t)FIRST_PAUSE_US << retry);
    }
    return is_live && retry < RETRIES;
}

enum gpui_read_result gpui_read_trace_header(int descriptor, struct gpui_header *header) {
    for (int retry = 0;; retry++) {
        union gpui_header_page page = {{0}};
        ssize_t size = pread(descriptor, &page, sizeof page, 0);
        *header = page.header;
        if (size < (ssize_t)sizeof *header) {
            return GPUI_READ_CUT;
        }
        if (!gpui_version_has_checksums(header->version) || header->version > GPUI_TRACE_VERSION ||
            header->checksum == gpui_header_checksum(&page)) {
            return GPUI_READ_WHOLE;
        }
        if (!pause_for_retry(true, retry)) {
            return GPUI_READ_DAMAGED;
        }
    }
}

bool gpui_read_chunk_entry(struct gpui_stored_file file, uint64_t at,
                           struct gpui_chunk_entry *entry) {
    struct gpui_chunk_header *header = &entry->header;
    *entry = (struct gpui_chunk_entry){.offset = at + sizeof *header,
                                       .unchecked = gpui_version_has_checksums(file.version)};
    for (int retry = 0; pread(file.descriptor, header, sizeof *header, (off_t)at) == sizeof *header;
         retry++) {
        if (!entry->unchecked || !header->magic ||
            header->checksum == gpui_chunk_header_checksum(header)) {
            gpui_upgrade_chunk_header(file.version, header);
            return true;
        }
        if (!pause_for_retry(file.is_live, retry)) {
            *header = (struct gpui_chunk_header){.magic = UINT32_MAX};
            return true;
        }
    }
    return false;
}

const char *gpui_read_chunk_records(struct gpui_stored_file file, struct gpui_chunk_entry *entry,
                                    uint8_t *records) {
    size_t size = entry->header.committed_bytes;
    off_t offset = (off_t)entry->offset;
    for (int retry = 0;; retry++) {
        struct gpui_chunk_header now;
        if (pread(file.descriptor, records, size, offset) != (ssize_t)size ||
            pread(file.descriptor, &now, sizeof now, offset - (off_t)sizeof now) != sizeof now ||
            now.magic != GPUI_CHUNK_MAGIC || now.sequence != entry->header.sequence) {
            return "a chunk was overwritten while it was being read";
        }
        if (!__atomic_load_n(&entry->unchecked, __ATOMIC_RELAXED)) {
            return NULL;
        }
        // A part of the history is rewritten in place, so the newer header may be the one that
        // fits.
        uint32_t crc = (uint32_t)crc32_z(0, records, size); // the same as gpui_crc32, and faster
        if (crc == entry->header.records_checksum || crc == now.records_checksum) {
            __atomic_store_n(&entry->unchecked, entry->header.holds_names != 0, __ATOMIC_RELAXED);
            return NULL;
        }
        if (!pause_for_retry(file.is_live, retry)) {
            return "a chunk is damaged";
        }
    }
}
