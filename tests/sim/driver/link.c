/* How long a copy takes, and its turn on the links that it crosses. */
#include "driver.h"

#include <sched.h>

/* Near the speed of memmove, so that the real move seldom outlasts the modelled one. */
enum {
    LATENCY_NS = 2000,
    USUAL_MBPS = 10000,
    NVLINK_MBPS = 25000
};

static uint64_t at_rate_ns(size_t size_bytes, uint64_t mbps) {
    return LATENCY_NS + size_bytes * 1000 / (mbps ? mbps : 1);
}

static bool crosses_link(const struct sim_work *work) {
    bool from_gpu = sim_on_gpu(work->src), to_gpu = sim_on_gpu(work->dst);
    return work->kind == SIM_COPY &&
           (from_gpu != to_gpu || (from_gpu && work->src.device != work->dst.device));
}

uint64_t sim_link_ns(int ordinal, size_t size_bytes) {
    int gpu = sim_context_of(ordinal)->physical;
    return at_rate_ns(size_bytes, sim_gpu_setting("SIM_LINK_MBPS", gpu, USUAL_MBPS));
}

static uint64_t between_gpus_ns(int from, int to, size_t size_bytes) {
    uint64_t links =
        sim_nvlinks_between(sim_context_of(from)->physical, sim_context_of(to)->physical);
    return links ? at_rate_ns(size_bytes, links * sim_setting("SIM_NVLINK_MBPS", NVLINK_MBPS))
                 : sim_later(sim_link_ns(from, size_bytes), sim_link_ns(to, size_bytes));
}

static uint64_t with_host_ns(int ordinal, enum sim_memory host, size_t size_bytes) {
    uint64_t duration_ns = sim_link_ns(ordinal, size_bytes);
    if (host == SIM_PAGEABLE) {
        duration_ns = sim_scale_ns(duration_ns, "SIM_PAGEABLE_FACTOR", 2);
    }
    /* Asking for the core may cost a system call, which an ordinary copy should not pay. */
    if (*sim_text("SIM_REMOTE_FACTOR") &&
        !sim_core_is_near(sim_context_of(ordinal)->physical, sched_getcpu())) {
        duration_ns = sim_scale_ns(duration_ns, "SIM_REMOTE_FACTOR", 1);
    }
    return duration_ns;
}

uint64_t sim_transfer_ns(const struct sim_work *work) {
    if (!crosses_link(work)) {
        return at_rate_ns(work->size_bytes, USUAL_MBPS);
    }
    if (!sim_on_gpu(work->src)) {
        return with_host_ns(work->dst.device, work->src.memory, work->size_bytes);
    }
    return sim_on_gpu(work->dst)
               ? between_gpus_ns(work->src.device, work->dst.device, work->size_bytes)
               : with_host_ns(work->src.device, work->dst.memory, work->size_bytes);
}

/* Puts off the copy's start. A GPU's link carries one of this process's copies each way. */
void sim_take_link(struct sim_work *copy) {
    if (!crosses_link(copy)) {
        return;
    }
    uint64_t host_ns = 0;
    uint64_t *out_ns =
        sim_on_gpu(copy->src) ? &sim_context_of(copy->src.device)->outbound_end_ns : &host_ns;
    uint64_t *in_ns =
        sim_on_gpu(copy->dst) ? &sim_context_of(copy->dst.device)->inbound_end_ns : &host_ns;
    copy->start_ns = sim_later(copy->start_ns, sim_later(*out_ns, *in_ns));
    *out_ns = *in_ns = copy->start_ns + copy->duration_ns;
}
