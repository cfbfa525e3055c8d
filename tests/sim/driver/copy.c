/* Copies and memsets. The bytes move at submission; only the time is modelled. */
#include "driver.h"

#include <string.h>

enum {
    STAGING_BYTES = 1 << 20 /* the driver's own pinned buffer, for uploads of pageable memory */
};

static void move_bytes(const struct sim_work *work) {
    size_t limit_bytes = sim_setting("SIM_MOVED_BYTES", 0);
    bool limited = limit_bytes > 0 && limit_bytes < work->size_bytes;
    memmove(work->dst.address, work->src.address, limited ? limit_bytes : work->size_bytes);
}

static void fill_bytes(const struct sim_work *work) {
    memset(work->dst.address, (int)work->value, work->size_bytes);
}

static void fill_words(const struct sim_work *work) {
    for (size_t i = 0; i < work->size_bytes; i += sizeof work->value) {
        memcpy(work->dst.address + i, &work->value, sizeof work->value);
    }
}

/* When the call returns, after CUDA's "API synchronization behavior". */
static uint64_t return_ns(const struct sim_work *work) {
    if (work->kind == SIM_MEMSET) {
        return work->blocking ? work->end_ns : 0;
    }
    if (work->staged || (sim_on_gpu(work->src) && sim_on_gpu(work->dst))) {
        return 0;
    }
    bool within_host = !sim_on_gpu(work->src) && !sim_on_gpu(work->dst);
    if (work->blocking || within_host || work->dst.memory == SIM_PAGEABLE) {
        return work->end_ns;
    }
    if (work->src.memory == SIM_PAGEABLE && work->size_bytes > STAGING_BYTES && work->end_ns) {
        return work->end_ns - work->duration_ns * STAGING_BYTES / work->size_bytes;
    }
    return 0;
}

static CUresult submit(struct sim_work work, CUstream stream) {
    work.duration_ns = sim_transfer_ns(&work);
    CUresult result = sim_submit(stream, &work);
    return result == CUDA_SUCCESS ? sim_wait_until(return_ns(&work)) : result;
}

static CUresult submit_through_host(struct sim_work work, CUstream stream) {
    work.staged = true;
    struct sim_work down = work, up = work;
    down.device = work.src.device;
    down.dst.memory = SIM_PINNED;
    down.effect = NULL;
    up.device = work.dst.device;
    up.src.memory = SIM_PINNED;
    CUresult result = submit(down, stream);
    return result == CUDA_SUCCESS ? submit(up, stream) : result;
}

static CUresult transfer(struct sim_work work, CUdeviceptr dst, CUdeviceptr src, CUstream stream) {
    SIM_REQUIRE(dst && (src || work.kind == SIM_MEMSET));
    work.dst = sim_locate(dst);
    work.src = sim_locate(src);
    if (work.kind == SIM_MEMSET || !sim_on_gpu(work.dst)) {
        return submit(work, stream);
    }
    if (sim_setting_lists("SIM_FAIL_COPIES", sim_context_of(work.dst.device)->physical)) {
        return (CUresult)sim_setting("SIM_FAIL_CODE", CUDA_ERROR_INVALID_VALUE);
    }
    bool direct = !sim_on_gpu(work.src) || sim_copies_directly(work.src.device, work.dst.device);
    return direct ? submit(work, stream) : submit_through_host(work, stream);
}

CUresult do_cuMemcpy(CUdeviceptr dst, CUdeviceptr src, size_t size) {
    struct sim_work work = {
        .kind = SIM_COPY, .effect = move_bytes, .size_bytes = size, .blocking = true};
    return transfer(work, dst, src, NULL);
}

CUresult do_cuMemcpyAsync(CUdeviceptr dst, CUdeviceptr src, size_t size, CUstream stream) {
    struct sim_work work = {.kind = SIM_COPY, .effect = move_bytes, .size_bytes = size};
    return transfer(work, dst, src, stream);
}

CUresult do_cuMemcpyHtoD_v2(CUdeviceptr dst, const void *src, size_t size) {
    return do_cuMemcpy(dst, (uintptr_t)src, size);
}

CUresult do_cuMemcpyDtoH_v2(void *dst, CUdeviceptr src, size_t size) {
    return do_cuMemcpy((uintptr_t)dst, src, size);
}

CUresult do_cuMemcpyDtoD_v2(CUdeviceptr dst, CUdeviceptr src, size_t size) {
    return do_cuMemcpy(dst, src, size);
}

CUresult do_cuMemcpyHtoDAsync_v2(CUdeviceptr dst, const void *src, size_t size, CUstream stream) {
    return do_cuMemcpyAsync(dst, (uintptr_t)src, size, stream);
}

CUresult do_cuMemcpyDtoHAsync_v2(void *dst, CUdeviceptr src, size_t size, CUstream stream) {
    return do_cuMemcpyAsync((uintptr_t)dst, src, size, stream);
}

CUresult do_cuMemcpyDtoDAsync_v2(CUdeviceptr dst, CUdeviceptr src, size_t size, CUstream stream) {
    return do_cuMemcpyAsync(dst, src, size, stream);
}

/* It comes after the work of both devices, and before what they are given next. */
CUresult do_cuMemcpyPeer(CUdeviceptr dst, CUcontext dst_context, CUdeviceptr src,
                         CUcontext src_context, size_t size) {
    if (!dst_context || !src_context) {
        return CUDA_ERROR_INVALID_CONTEXT;
    }
    CUstream stream = sim_stream(NULL);
    sim_follow(stream, &src_context->legacy_stream);
    sim_follow(stream, &dst_context->legacy_stream);
    CUresult result = do_cuMemcpy(dst, src, size);
    sim_follow(&src_context->legacy_stream, stream);
    sim_follow(&dst_context->legacy_stream, stream);
    return result;
}

CUresult do_cuMemcpyPeerAsync(CUdeviceptr dst, CUcontext dst_context, CUdeviceptr src,
                              CUcontext src_context, size_t size, CUstream stream) {
    return dst_context && src_context ? do_cuMemcpyAsync(dst, src, size, stream)
                                      : CUDA_ERROR_INVALID_CONTEXT;
}

CUresult do_cuMemcpyBatchAsync_v2(CUdeviceptr *dsts, CUdeviceptr *srcs, size_t *sizes, size_t count,
                                  void *attributes, size_t *attribute_starts,
                                  size_t attribute_count, CUstream stream) {
    SIM_REQUIRE(dsts && srcs && sizes &&
                (attribute_count == 0 || (attributes && attribute_starts)));
    CUresult result = CUDA_SUCCESS;
    for (size_t i = 0; i < count && result == CUDA_SUCCESS; i++) {
        result = do_cuMemcpyAsync(dsts[i], srcs[i], sizes[i], stream);
    }
    return result;
}

static CUresult copy_3d(const CUDA_MEMCPY3D *c, CUstream stream, bool blocking) {
    SIM_REQUIRE(c);
    CUdeviceptr dst = c->dstMemoryType == CU_MEMORYTYPE_HOST ? (uintptr_t)c->dstHost : c->dstDevice;
    CUdeviceptr src = c->srcMemoryType == CU_MEMORYTYPE_HOST ? (uintptr_t)c->srcHost : c->srcDevice;
    struct sim_work work = {.kind = SIM_COPY,
                            .size_bytes = c->WidthInBytes * c->Height * c->Depth,
                            .blocking = blocking};
    CUresult result = transfer(work, dst, src, stream);
    char *to = sim_locate(dst).address, *from = sim_locate(src).address;
    for (size_t z = 0; result == CUDA_SUCCESS && z < c->Depth; z++) {
        for (size_t y = 0; y < c->Height; y++) {
            size_t dst_row = (c->dstZ + z) * c->dstHeight + c->dstY + y;
            size_t src_row = (c->srcZ + z) * c->srcHeight + c->srcY + y;
            memmove(to + dst_row * c->dstPitch + c->dstXInBytes,
                    from + src_row * c->srcPitch + c->srcXInBytes, c->WidthInBytes);
        }
    }
    return result;
}

static CUresult copy_2d(const CUDA_MEMCPY2D *c, CUstream stream, bool blocking) {
    SIM_REQUIRE(c);
#define SAME(field) .field = c->field
#define SIDE(s)                                                                                    \
    SAME(s##XInBytes), SAME(s##Y), SAME(s##MemoryType), SAME(s##Host), SAME(s##Device),            \
        SAME(s##Pitch)
    CUDA_MEMCPY3D copy = {SIDE(src), SIDE(dst), SAME(WidthInBytes), SAME(Height), .Depth = 1};
    return copy_3d(&copy, stream, blocking);
}

CUresult do_cuMemcpy2D_v2(const CUDA_MEMCPY2D *copy) {
    return copy_2d(copy, NULL, true);
}

CUresult do_cuMemcpy3D_v2(const CUDA_MEMCPY3D *copy) {
    return copy_3d(copy, NULL, true);
}

CUresult do_cuMemcpy2DAsync_v2(const CUDA_MEMCPY2D *copy, CUstream stream) {
    return copy_2d(copy, stream, false);
}

CUresult do_cuMemcpy3DAsync_v2(const CUDA_MEMCPY3D *copy, CUstream stream) {
    return copy_3d(copy, stream, false);
}

CUresult do_cuMemsetD8_v2(CUdeviceptr dst, unsigned char value, size_t count) {
    struct sim_work work = {.kind = SIM_MEMSET,
                            .effect = fill_bytes,
                            .size_bytes = count,
                            .value = value,
                            .blocking = true};
    return transfer(work, dst, 0, NULL);
}

CUresult do_cuMemsetD2D16_v2(CUdeviceptr dst, size_t pitch, unsigned short value, size_t width,
                             size_t height) {
    struct sim_work work = {.kind = SIM_MEMSET,
                            .size_bytes = width * height * sizeof value,
                            .value = value,
                            .blocking = true};
    CUresult result = transfer(work, dst, 0, NULL);
    char *to = sim_locate(dst).address;
    for (size_t y = 0; result == CUDA_SUCCESS && y < height; y++) {
        for (size_t x = 0; x < width; x++) {
            memcpy(to + y * pitch + x * sizeof value, &value, sizeof value);
        }
    }
    return result;
}

CUresult do_cuMemsetD8Async(CUdeviceptr dst, unsigned char value, size_t count, CUstream stream) {
    struct sim_work work = {
        .kind = SIM_MEMSET, .effect = fill_bytes, .size_bytes = count, .value = value};
    return transfer(work, dst, 0, stream);
}

CUresult do_cuMemsetD32Async(CUdeviceptr dst, unsigned value, size_t count, CUstream stream) {
    struct sim_work work = {.kind = SIM_MEMSET,
                            .effect = fill_words,
                            .size_bytes = count * sizeof value,
                            .value = value};
    return transfer(work, dst, 0, stream);
}
