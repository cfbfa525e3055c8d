#include "tools/analysis/ranks/wait_log.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#define BLOCK_BYTES (GPUI_WAITS_PER_BLOCK * sizeof(struct gpui_peer_wait))

// Where no file can be had, the log stays in memory.
static void write_block(struct gpui_wait_log *log) {
    struct gpui_spill *spill = log->spill;
    spill->file = spill->file ? spill->file : tmpfile();
    off_t offset = spill->file ? lseek(fileno(spill->file), 0, SEEK_END) : -1;
    spill->refused =
        offset < 0 || write(fileno(spill->file), log->latest.items, BLOCK_BYTES) != BLOCK_BYTES;
    if (!spill->refused) {
        *GPUI_APPEND(log->blocks) = offset;
        log->latest.count = 0;
    }
}

void gpui_wait_log_add(struct gpui_wait_log *log, struct gpui_spill *spill,
                       struct gpui_peer_wait wait) {
    log->spill = spill;
    *GPUI_APPEND(log->latest) = wait;
    if (log->latest.count == GPUI_WAITS_PER_BLOCK && !spill->refused) {
        write_block(log);
    }
}

static const struct gpui_peer_wait *peek(struct gpui_wait_reader *reader) {
    const struct gpui_wait_log *log = reader->log;
    size_t spilled = log->blocks.count * GPUI_WAITS_PER_BLOCK;
    if (reader->next >= spilled) {
        size_t at = reader->next - spilled;
        return at < log->latest.count ? &log->latest.items[at] : NULL;
    }
    if (reader->next / GPUI_WAITS_PER_BLOCK == reader->blocks_read &&
        pread(fileno(log->spill->file), reader->block, BLOCK_BYTES,
              log->blocks.items[reader->blocks_read++]) != BLOCK_BYTES) {
        gpui_message("cannot read a temporary file back: %s", strerror(errno));
        exit(GPUI_EXIT_ERROR);
    }
    return &reader->block[reader->next % GPUI_WAITS_PER_BLOCK];
}

const struct gpui_peer_wait *gpui_wait_at(struct gpui_wait_reader *reader, uint64_t start_ns) {
    const struct gpui_peer_wait *wait = NULL;
    while (reader->log && (wait = peek(reader)) && wait->start_ns < start_ns) {
        reader->next++;
    }
    return wait && wait->start_ns == start_ns ? wait : NULL;
}

void gpui_wait_log_free(struct gpui_wait_log *log) {
    free(log->blocks.items);
    free(log->latest.items);
}

void gpui_spill_close(struct gpui_spill *spill) {
    if (spill->file) {
        fclose(spill->file);
    }
}
