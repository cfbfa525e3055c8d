// The zstd frames of a merged file.
#ifndef GPUI_TRACE_COMPRESSION_H
#define GPUI_TRACE_COMPRESSION_H

#include "common/format/codec.h"
#include "common/format/trace.h"

enum {
    // Above zstd's worst case for a chunk.
    GPUI_MAX_FRAME_BYTES = GPUI_CHUNK_BYTES + 1024
};

// Compresses at most a chunk into `frame`, of GPUI_MAX_FRAME_BYTES. Returns its size; 0 on failure.
uint32_t gpui_compress(struct gpui_bytes plain, uint8_t *frame);

// The same for what starts with columns, each of which gets codes of its own.
uint32_t gpui_compress_columns(struct gpui_bytes plain, size_t column_bytes, size_t columns,
                               uint8_t *frame);

// True if the frame is whole, and holds exactly `plain_bytes`.
bool gpui_decompress(struct gpui_bytes frame, void *plain, size_t plain_bytes);
bool gpui_read_compressed(int descriptor, uint64_t offset, uint32_t frame_bytes, void *plain,
                          size_t plain_bytes);

#endif
