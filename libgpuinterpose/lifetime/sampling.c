#include "libgpuinterpose/lifetime/sampling.h"

#include <string.h>

#include "common/system/clock.h"
#include "libgpuinterpose/lifetime/background.h"
#include "libgpuinterpose/lifetime/election.h"
#include "libgpuinterpose/recorder/file.h"
#include "libgpuinterpose/sources/gpus.h"
#include "libgpuinterpose/sources/host.h"
#include "libgpuinterpose/sources/limits.h"
#include "libgpuinterpose/sources/pace.h"
#include "libgpuinterpose/sources/placement.h"
#include "libgpuinterpose/sources/proc_files.h"
#include "libgpuinterpose/sources/threads.h"
#include "libgpuinterpose/sources/waits.h"
#include "libgpuinterpose/sources/wiring.h"

// With NVML's share and the waking of the threads, this stays under 1% of a core on any host.
#define HOST_CORE_SHARE 0.0025
#define THREADS_CORE_SHARE 0.002
#define LIMITS_CORE_SHARE 0.0005
#define PLACEMENT_CORE_SHARE 0.0005

// About one of the analysis's windows.
#define HOST_INTERVAL_NS (95 * GPUI_MS)

// The trace shows a sign of life at least this often.
#define LONGEST_SLEEP_NS (250 * GPUI_MS)

static struct {
    struct gpui_writer writer;
    struct gpui_pace threads;
    struct gpui_pace host;
    struct gpui_pace limits;
    struct gpui_pace placement;
    bool nvml_woken;
    bool stepping_down;
} sampling;

static bool is_leaving(bool last) {
    return last || __atomic_load_n(&sampling.stepping_down, __ATOMIC_ACQUIRE);
}

static void sample_limits_and_host(bool last) {
    sampling.limits.core_share = LIMITS_CORE_SHARE;
    sampling.limits.shortest_interval_ns = HOST_INTERVAL_NS;
    if (gpui_pace_begin(&sampling.limits, last)) {
        gpui_limits_sample(&sampling.writer, gpui_background_granted_cores(),
                           gpui_threads_busiest_core());
        // One whose driver never started has no thread for NVML, and would leave the GPUs
        // unwatched.
        if (!is_leaving(last) && __atomic_load_n(&sampling.nvml_woken, __ATOMIC_RELAXED)) {
            gpui_stand_for_election();
        }
        gpui_pace_end(&sampling.limits);
    }
    sampling.host.core_share = HOST_CORE_SHARE;
    sampling.host.shortest_interval_ns = HOST_INTERVAL_NS;
    if (gpui_elected() && gpui_pace_begin(&sampling.host, last)) {
        gpui_host_sample(&sampling.writer);
        gpui_pace_end(&sampling.host);
    }
}

static void sample_placement(void) {
    sampling.placement.core_share = PLACEMENT_CORE_SHARE;
    sampling.placement.shortest_interval_ns = HOST_INTERVAL_NS;
    // Until the driver has started, the program's memory is yet to come.
    if (__atomic_load_n(&sampling.nvml_woken, __ATOMIC_RELAXED) && gpui_placement_is_due() &&
        gpui_pace_begin(&sampling.placement, false)) {
        gpui_placement_sample(&sampling.writer);
        gpui_pace_end(&sampling.placement);
    }
}

void gpui_sampling_step_down(bool stepping_down) {
    __atomic_store_n(&sampling.stepping_down, stepping_down, __ATOMIC_RELEASE);
}

void gpui_sample_proc(bool last) {
    sampling.threads.core_share = THREADS_CORE_SHARE;
    bool own_threads = !(gpui_file_header->flags & GPUI_HOST_ONLY);
    if (own_threads && gpui_pace_begin(&sampling.threads, last)) {
        gpui_threads_sample(&sampling.writer, last);
        gpui_pace_end(&sampling.threads);
    }
    if (own_threads && !last) {
        gpui_file_work_ahead();
        sample_placement();
    }
    sample_limits_and_host(last);
    if (is_leaving(last)) {
        gpui_resign();
    }
    __atomic_store_n(&gpui_file_header->alive_ns, gpui_now_ns(), __ATOMIC_RELAXED);
}

// The other looks are taken on the same wakings.
uint64_t gpui_proc_pause_ns(void) {
    bool host_only = gpui_file_header->flags & GPUI_HOST_ONLY;
    uint64_t pause_ns = gpui_pace_wait_ns(host_only ? &sampling.host : &sampling.threads);
    return pause_ns < LONGEST_SLEEP_NS ? pause_ns : LONGEST_SLEEP_NS;
}

// Not at the first call: a process that is over in a moment need not load NVML at all.
void gpui_sample_nvml(bool last) {
    if (!sampling.nvml_woken) {
        gpui_record_peer_access();
    } else if (gpui_elected()) {
        gpui_gpus_sample(last);
    }
    __atomic_store_n(&sampling.nvml_woken, true, __ATOMIC_RELAXED);
}

void gpui_sampling_forget(void) {
    memset(&sampling, 0, sizeof sampling);
    gpui_election_forget();
    gpui_threads_forget();
    gpui_waits_forget();
    gpui_limits_forget();
    gpui_placement_forget();
    gpui_host_forget();
    gpui_proc_files_forget();
}
