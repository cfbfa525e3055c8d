#include "tools/trace/span_log.h"

#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define BLOCK_BYTES (GPUI_LOG_BLOCK_WORDS * sizeof(uint64_t))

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
    if (file && pwrite(fileno(file), log->words.items, BLOCK_BYTES, offset) == BLOCK_BYTES) {
        spare.count -= spare.count > 0;
        *GPUI_APPEND(log->blocks) = offset;
        log->words.count = 0;
        blocks_in_use++;
    }
    close_if_unused();
    pthread_mutex_unlock(&lock);
}

void gpui_span_log_add_whole(struct gpui_span_log *log, uint64_t start_ns, uint64_t end_ns,
                             uint64_t detail) {
    log->last_start_ns = start_ns % GPUI_SHORT_SPAN;
    gpui_span_log_add_word(log, log->last_start_ns);
    gpui_span_log_add_word(log, end_ns);
    gpui_span_log_add_word(log, detail);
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
    free(log->words.items);
}

// False at the end.
__attribute__((noinline)) static bool read_words(struct gpui_span_reader *reader) {
    const struct gpui_span_log *log = reader->log;
    size_t spilled = log ? log->blocks.count * GPUI_LOG_BLOCK_WORDS : 0;
    size_t first = reader->words_read;
    if (!log || first == spilled + log->words.count) {
        return false;
    }
    reader->at = 0;
    reader->end = gpui_min(GPUI_LOG_BLOCK_WORDS, spilled + log->words.count - first);
    reader->words_read += reader->end;
    if (first >= spilled) {
        memcpy(reader->words, &log->words.items[first - spilled], reader->end * sizeof(uint64_t));
    } else if (pread(fileno(file), reader->words, BLOCK_BYTES,
                     log->blocks.items[first / GPUI_LOG_BLOCK_WORDS]) != BLOCK_BYTES) {
        gpui_message("cannot read a temporary file back: %s", strerror(errno));
        exit(GPUI_EXIT_ERROR);
    }
    return true;
}

static inline bool take_word(struct gpui_span_reader *reader, uint64_t *word) {
    if (reader->at == reader->end && !read_words(reader)) {
        return false;
    }
    *word = reader->words[reader->at++];
    return true;
}

bool gpui_span_decode(struct gpui_span_reader *reader) {
    uint64_t word = 0;
    if (!take_word(reader, &word)) {
        return false;
    }
    if (word >= GPUI_SHORT_SPAN) {
        gpui_span_decode_short(&reader->latest, word);
        return true;
    }
    reader->latest.start_ns = word;
    return take_word(reader, &reader->latest.end_ns) && take_word(reader, &reader->latest.detail);
}

const struct gpui_logged_span *gpui_span_at(struct gpui_span_reader *reader, uint64_t start_ns) {
    const struct gpui_logged_span *span = NULL;
    while ((span = gpui_span_peek(reader)) && span->start_ns < start_ns) {
        reader->next++;
    }
    return span && span->start_ns == start_ns ? span : NULL;
}
