#include "tools/trace/compression.h"

#include <unistd.h>
#include <zstd.h>

enum {
    COMPRESSION_LEVEL = 3, // zstd's default; records are differences already
    MIN_BLOCK_BYTES = 256, // a shorter column does not pay for its codes
};

// A flush ends one of zstd's blocks, and each block has its own codes.
static bool add_block(ZSTD_CCtx *context, ZSTD_outBuffer *out, struct gpui_bytes block, bool last) {
    ZSTD_inBuffer in = {block.data, block.size, 0};
    return ZSTD_compressStream2(context, out, &in, last ? ZSTD_e_end : ZSTD_e_flush) == 0;
}

uint32_t gpui_compress_columns(struct gpui_bytes plain, size_t column_bytes, size_t columns,
                               uint8_t *frame) {
    ZSTD_CCtx *context = ZSTD_createCCtx();
    if (!context) {
        return 0;
    }
    ZSTD_CCtx_setParameter(context, ZSTD_c_compressionLevel, COMPRESSION_LEVEL);
    ZSTD_CCtx_setParameter(context, ZSTD_c_checksumFlag, 1);
    ZSTD_CCtx_setPledgedSrcSize(context, plain.size);
    ZSTD_outBuffer out = {.size = GPUI_MAX_FRAME_BYTES};
    out.dst = frame;
    bool whole = true;
    for (size_t i = 0; i < columns && column_bytes >= MIN_BLOCK_BYTES && column_bytes <= plain.size;
         i++) {
        whole =
            whole && add_block(context, &out, (struct gpui_bytes){plain.data, column_bytes}, false);
        plain = (struct gpui_bytes){plain.data + column_bytes, plain.size - column_bytes};
    }
    whole = whole && add_block(context, &out, plain, true);
    ZSTD_freeCCtx(context);
    return whole ? (uint32_t)out.pos : 0;
}

uint32_t gpui_compress(struct gpui_bytes plain, uint8_t *frame) {
    return gpui_compress_columns(plain, 0, 0, frame);
}

bool gpui_decompress(struct gpui_bytes frame, void *plain, size_t plain_bytes) {
    return ZSTD_decompress(plain, plain_bytes, frame.data, frame.size) == plain_bytes;
}

bool gpui_read_compressed(int descriptor, uint64_t offset, uint32_t frame_bytes, void *plain,
                          size_t plain_bytes) {
    uint8_t frame[GPUI_MAX_FRAME_BYTES];
    return frame_bytes <= sizeof frame &&
           pread(descriptor, frame, frame_bytes, (off_t)offset) == (ssize_t)frame_bytes &&
           gpui_decompress((struct gpui_bytes){frame, frame_bytes}, plain, plain_bytes);
}
