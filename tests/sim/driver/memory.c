/* Allocations and pinned ranges, all of them really host memory. */
#include "driver.h"

enum {
    PITCH_BYTES = 512
};

struct region {
    struct region *next;
    struct sim_place place;
    size_t size_bytes;
    bool registered; /* the program's own memory, not ours to free */
};

static struct region *regions;

static CUresult add_region(void *base, size_t size_bytes, enum sim_memory memory, bool registered) {
    struct region *region = malloc(sizeof *region);
    if (!region) {
        return CUDA_ERROR_OUT_OF_MEMORY;
    }
    sim_lock();
    *region =
        (struct region){regions, {base, memory, sim_context()->ordinal}, size_bytes, registered};
    regions = region;
    sim_unlock();
    return CUDA_SUCCESS;
}

static CUresult remove_region(void *base, bool on_host, bool registered) {
    sim_lock();
    struct region **link = &regions;
    while (*link && (*link)->place.address != base) {
        link = &(*link)->next;
    }
    struct region *region = *link;
    bool found = region && (region->place.memory == SIM_PINNED) == on_host &&
                 region->registered == registered;
    if (found) {
        *link = region->next;
    }
    sim_unlock();
    SIM_REQUIRE(found);
    if (!registered) {
        free(base);
    }
    free(region);
    return CUDA_SUCCESS;
}

static CUresult allocate(void *out, size_t size_bytes, enum sim_memory memory) {
    SIM_REQUIRE(out && size_bytes > 0);
    /* A sanitizer aborts on an absurd request, where a test wants the error. */
    void *base = size_bytes <= (size_t)80 << 30 ? calloc(1, size_bytes) : NULL;
    if (!base || add_region(base, size_bytes, memory, false) != CUDA_SUCCESS) {
        free(base);
        return CUDA_ERROR_OUT_OF_MEMORY;
    }
    if (memory == SIM_PINNED) {
        *(void **)out = base;
    } else {
        *(CUdeviceptr *)out = (uintptr_t)base;
    }
    return CUDA_SUCCESS;
}

struct sim_place sim_locate(CUdeviceptr address) {
    struct sim_place place = {.memory = SIM_PAGEABLE};
    sim_lock();
    for (const struct region *region = regions; region; region = region->next) {
        if (address - (uintptr_t)region->place.address < region->size_bytes) {
            place = region->place;
            break;
        }
    }
    sim_unlock();
    place.address = (char *)(uintptr_t)address;
    return place;
}

CUresult do_cuMemAlloc_v2(CUdeviceptr *out, size_t size) {
    return allocate(out, size, SIM_DEVICE);
}

CUresult do_cuMemAllocPitch_v2(CUdeviceptr *out, size_t *pitch, size_t width, size_t height,
                               unsigned element_size) {
    SIM_REQUIRE(pitch && element_size > 0);
    *pitch = (width + PITCH_BYTES - 1) / PITCH_BYTES * PITCH_BYTES;
    return allocate(out, *pitch * height, SIM_DEVICE);
}

CUresult do_cuMemAllocAsync(CUdeviceptr *out, size_t size, CUstream stream) {
    (void)stream;
    return allocate(out, size, SIM_DEVICE);
}

CUresult do_cuMemFreeAsync(CUdeviceptr address, CUstream stream) {
    (void)stream;
    return do_cuMemFree_v2(address);
}

CUresult do_cuMemAllocManaged(CUdeviceptr *out, size_t size, unsigned flags) {
    (void)flags;
    return allocate(out, size, SIM_MANAGED);
}

CUresult do_cuMemHostAlloc(void **out, size_t size, unsigned flags) {
    (void)flags;
    return allocate(out, size, SIM_PINNED);
}

CUresult do_cuMemHostRegister_v2(void *base, size_t size, unsigned flags) {
    (void)flags;
    SIM_REQUIRE(base && size > 0);
    return add_region(base, size, SIM_PINNED, true);
}

CUresult do_cuMemFree_v2(CUdeviceptr address) {
    return remove_region((void *)(uintptr_t)address, false, false);
}

CUresult do_cuMemFreeHost(void *base) {
    return remove_region(base, true, false);
}

CUresult do_cuMemHostUnregister(void *base) {
    return remove_region(base, true, true);
}

CUresult do_cuPointerGetAttributes(unsigned count, CUpointer_attribute *attributes, void **values,
                                   CUdeviceptr address) {
    static const int types[] = {[SIM_PINNED] = CU_MEMORYTYPE_HOST,
                                [SIM_DEVICE] = CU_MEMORYTYPE_DEVICE,
                                [SIM_MANAGED] = CU_MEMORYTYPE_DEVICE};
    SIM_REQUIRE(attributes && values);
    struct sim_place place = sim_locate(address);
    for (unsigned i = 0; i < count; i++) {
        int *value = values[i];
        SIM_REQUIRE(value);
        if (attributes[i] == CU_POINTER_ATTRIBUTE_MEMORY_TYPE) {
            *value = types[place.memory];
        } else if (attributes[i] == CU_POINTER_ATTRIBUTE_IS_MANAGED) {
            *value = place.memory == SIM_MANAGED;
        } else {
            SIM_REQUIRE(attributes[i] == CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL);
            *value = place.device;
        }
    }
    return CUDA_SUCCESS;
}
