#include "tools/trace/span_log.h"

#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define BLOCK_BYTES (GPUI_SPANS_PER_BLOCK * sizeof(struct gpui_logged_span))

// All logs share one file, since there may be more of them than a process has descriptors.
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static FILE *file;
static size_t blocks_in_use;
static GPUI_ARRAY(off_t) spare; // blocks of logs that were freed

static void close_if_unused(void) {
    if (file && !blocks_in_use) {
        fclose(file);
        file = NULL;
        spare.count = 0;
    }
}

// Where no file can be had, the log stays in memory.
void gpui_span_log_write_block(struct gpui_span_log *log) {
    pthread_mutex_lock(&lock);
    if (!file) {
        file = tmpfile();
    }
    off_t offset =
        spare.count ? spare.items[spare.count - 1] : (off_t)(blocks_in_use * BLOCK_BYTES);
    if (file && pwrite(fileno(file), log->latest.items, BLOCK_BYTES, offset) == BLOCK_BYTES) {
        spare.count -= spare.count > 0;
        *GPUI_APPEND(log->blocks) = offset;
        log->latest.count = 0;
        blocks_in_use++;
    }
    close_if_unused();
    pthread_mutex_unlock(&lock);
}

void gpui_span_log_free(struct gpui_span_log *log) {
    pthread_mutex_lock(&lock);
    for (size_t i = log->blocks.count; i-- > 0;) {
        *GPUI_APPEND(spare) = log->blocks.items[i];
    }
    blocks_in_use -= log->blocks.count;
    close_if_unused();
    pthread_mutex_unlock(&lock);
    free(log->blocks.items);
    free(log->latest.items);
}

static void read_part(struct gpui_span_reader *reader, size_t first) {
    off_t offset = reader->log->blocks.items[first / GPUI_SPANS_PER_BLOCK] +
                   (off_t)(first % GPUI_SPANS_PER_BLOCK * sizeof *reader->part);
    if (pread(fileno(file), reader->part, sizeof reader->part, offset) != sizeof reader->part) {
        gpui_message("cannot read a temporary file back: %s", strerror(errno));
        exit(GPUI_EXIT_ERROR);
    }
}

const struct gpui_logged_span *gpui_span_fetch(struct gpui_span_reader *reader) {
    const struct gpui_span_log *log = reader->log;
    size_t spilled = log ? log->blocks.count * GPUI_SPANS_PER_BLOCK : 0;
    if (!log || reader->next >= spilled + log->latest.count) {
        return NULL;
    }
    size_t first = reader->next - reader->next % GPUI_SPANS_PER_READ;
    size_t count = gpui_min(GPUI_SPANS_PER_READ, spilled + log->latest.count - first);
    if (first < spilled) {
        read_part(reader, first);
    } else {
        memcpy(reader->part, &log->latest.items[first - spilled], count * sizeof *reader->part);
    }
    reader->read_until = first + count;
    return &reader->part[reader->next - first];
}

const struct gpui_logged_span *gpui_span_at(struct gpui_span_reader *reader, uint64_t start_ns) {
    const struct gpui_logged_span *span = NULL;
    while ((span = gpui_span_peek(reader)) && span->start_ns < start_ns) {
        reader->next++;
    }
    return span && span->start_ns == start_ns ? span : NULL;
}
