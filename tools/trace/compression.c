#include "tools/trace/compression.h"

#include <unistd.h>

#ifdef GPUI_HAVE_ZSTD_H
#include <zstd.h>
#else
// libzstd is part of every base system, but on a cluster its header often cannot be installed.
// This much of its interface is frozen.
typedef struct ZSTD_CCtx_s ZSTD_CCtx;
enum {
    ZSTD_c_compressionLevel = 100,
    ZSTD_c_checksumFlag = 201,
};
ZSTD_CCtx *ZSTD_createCCtx(void);
size_t ZSTD_CCtx_setParameter(ZSTD_CCtx *context, int parameter, int value);
size_t ZSTD_compress2(ZSTD_CCtx *context, void *to, size_t room, const void *from, size_t size);
size_t ZSTD_decompress(void *to, size_t room, const void *from, size_t size);
unsigned ZSTD_isError(size_t result);
#endif

enum {
    COMPRESSION_LEVEL = 3 // zstd's default; records are differences already
};

uint32_t gpui_compress(struct gpui_bytes plain, uint8_t *frame) {
    static ZSTD_CCtx *context;
    if (!context) {
        context = ZSTD_createCCtx();
        if (!context) {
            return 0;
        }
        ZSTD_CCtx_setParameter(context, ZSTD_c_compressionLevel, COMPRESSION_LEVEL);
        ZSTD_CCtx_setParameter(context, ZSTD_c_checksumFlag, 1);
    }
    size_t size = ZSTD_compress2(context, frame, GPUI_MAX_FRAME_BYTES, plain.data, plain.size);
    return ZSTD_isError(size) ? 0 : (uint32_t)size;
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
