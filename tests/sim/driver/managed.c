/* The faults and migrations of managed memory, shaped after those of an H200. An allocation moves
 * whole. Each fault brings a little for coherence, and the driver prefetches much more. */
#include "driver.h"

enum {
    PAGE_BYTES = 4096,
    BLOCK_BYTES = 2 << 20,
    FIRST_PREFETCH_BYTES = 64 << 10,
    HOST_FAULT_NS = 50000,    /* from a fault to its first transfer */
    DEVICE_FAULT_NS = 110000, /* likewise, for a group of faults */
    GROUP_BYTES = 640 << 10,
    FAULTS_PER_GROUP = 7,
    RUN_BYTES = 80 << 10,
    RUN_FAULTED_BYTES = 16 << 10
};

/* A pass over a region. */
struct pass {
    const struct sim_region *region;
    int ordinal;
    bool reporting;
    uint64_t at_ns;
    size_t offset;
};

static void report(const struct pass *pass, struct sim_work work) {
    work.kind = SIM_PAGING;
    work.dst.address = pass->region->place.address + pass->offset;
    if (pass->reporting) {
        sim_report(&work);
    }
}

static bool is_over(const struct pass *pass) {
    return pass->offset >= pass->region->size_bytes;
}

static void migrate(struct pass *pass, enum sim_paging way, size_t size_bytes, uint32_t cause) {
    if (is_over(pass)) {
        return;
    }
    size_t left_pages = (pass->region->size_bytes - pass->offset + PAGE_BYTES - 1) / PAGE_BYTES;
    size_bytes = size_bytes < left_pages * PAGE_BYTES ? size_bytes : left_pages * PAGE_BYTES;
    uint64_t end_ns = pass->at_ns + sim_link_ns(pass->ordinal, size_bytes);
    report(pass,
           (struct sim_work){.paging = way,
                             .start_ns = pass->at_ns,
                             .end_ns = end_ns,
                             .size_bytes = size_bytes,
                             .value = cause,
                             .src.device = way == SIM_TO_HOST ? pass->ordinal : SIM_THE_HOST,
                             .dst.device = way == SIM_TO_HOST ? SIM_THE_HOST : pass->ordinal});
    pass->at_ns = end_ns;
    pass->offset += size_bytes;
}

/* The groups of faults follow one another with no gap, and each spans its transfers. */
uint64_t sim_page_in(const struct sim_region *region, int ordinal, uint64_t start_ns) {
    struct pass pass = {region, ordinal, start_ns != 0, start_ns, 0};
    while (!is_over(&pass)) {
        struct pass group = pass;
        pass.at_ns += DEVICE_FAULT_NS;
        for (int run = 0; run < GROUP_BYTES / RUN_BYTES; run++) {
            migrate(&pass, SIM_TO_DEVICE, RUN_FAULTED_BYTES, SIM_FOR_COHERENCE);
            migrate(&pass, SIM_TO_DEVICE, RUN_BYTES - RUN_FAULTED_BYTES, SIM_FOR_PREFETCH);
        }
        report(&group, (struct sim_work){.paging = SIM_DEVICE_FAULT,
                                         .start_ns = group.at_ns,
                                         .end_ns = pass.at_ns,
                                         .size_bytes = FAULTS_PER_GROUP,
                                         .value = SIM_READ,
                                         .src.device = ordinal});
    }
    return pass.at_ns - start_ns;
}

/* Within a block, each fault doubles what the host has. Its record has no duration, and its value
 * is the address of the faulting instruction. */
CUresult sim_touch_managed(CUdeviceptr address) {
    SIM_REQUIRE(sim_locate(address).memory == SIM_MANAGED);
    struct sim_region before = sim_rehome(address, SIM_ON_HOST);
    struct pass pass = {&before, before.place.device, true, sim_now_ns(), 0};
    while (before.home != SIM_ON_HOST && !is_over(&pass)) {
        size_t size_bytes = sim_later(pass.offset % BLOCK_BYTES, FIRST_PREFETCH_BYTES);
        report(&pass, (struct sim_work){.paging = SIM_HOST_FAULT,
                                        .start_ns = pass.at_ns,
                                        .end_ns = pass.at_ns,
                                        .size_bytes = (uintptr_t)__builtin_return_address(0),
                                        .value = SIM_WRITE});
        pass.at_ns += HOST_FAULT_NS;
        if (before.home == SIM_ON_DEVICE) {
            migrate(&pass, SIM_TO_HOST, PAGE_BYTES, SIM_FOR_COHERENCE);
            migrate(&pass, SIM_TO_HOST, size_bytes - PAGE_BYTES, SIM_FOR_PREFETCH);
        } else {
            pass.offset += size_bytes;
        }
    }
    /* A thread is on its core while it faults. */
    while (sim_now_ns() < pass.at_ns) {
    }
    return CUDA_SUCCESS;
}
