#include "tools/analysis/ledger/loaders.h"

#include <math.h>

// A thread that watches a connection is blocked on it all the time, and hardly runs. One that
// fetches data has work to do with it, for at least this share of its wait.
#define MIN_FETCHER_WORK 0.005

static double network_ns(const struct gpui_job_thread *member) {
    return fmin(member->waits_ns[GPUI_WAIT_NETWORK], member->on_core_ns / MIN_FETCHER_WORK);
}

struct gpui_loader_window gpui_follow_loaders(const struct gpui_job_threads *job_threads) {
    struct gpui_loader_window window = {0};
    double all_ns = 0;
    for (size_t i = 0; i < job_threads->members.count; i++) {
        const struct gpui_job_thread *member = &job_threads->members.items[i];
        if (member->role != GPUI_HELPER) {
            continue;
        }
        double storage_ns = member->waits_ns[GPUI_WAIT_STORAGE];
        double busy_ns = member->on_core_ns + member->runnable_ns + storage_ns + network_ns(member);
        window.state_ns[GPUI_BUCKET_ON_CORE] += member->on_core_ns;
        window.state_ns[GPUI_BUCKET_RUNNABLE] +=
            member->runnable_ns * (1 - job_threads->throttled_share);
        window.state_ns[GPUI_BUCKET_THROTTLED] +=
            member->runnable_ns * job_threads->throttled_share;
        window.state_ns[GPUI_BUCKET_STORAGE] += storage_ns;
        window.state_ns[GPUI_BUCKET_NETWORK] += network_ns(member);
        window.all_runnable_ns += member->runnable_ns;
        all_ns += busy_ns;
        if (busy_ns > window.busy_ns) {
            window.busy_ns = busy_ns;
            window.busiest = member;
        }
        if (!member->pid) { // a worker that sleeps is slow to load, and not out of requests
            double request_ns = member->waits_ns[GPUI_WAIT_REQUEST];
            window.request_ns = fmax(window.request_ns, request_ns);
            window.idle_ns = fmax(window.idle_ns, request_ns + member->waits_ns[GPUI_WAIT_TIMER]);
        }
    }
    for (int bucket = 0; bucket < GPUI_BUCKETS; bucket++) {
        window.state_ns[bucket] *= gpui_ratio(window.busy_ns, all_ns);
    }
    return window;
}

void gpui_loaders_add(struct gpui_loader_sums *loaders, struct gpui_main_loader *main_loader,
                      const struct gpui_loader_window *window, double throttled_share,
                      double awaited_ns) {
    for (int bucket = 0; bucket < GPUI_BUCKETS; bucket++) {
        loaders->state_ns[bucket] += window->state_ns[bucket];
        loaders->costly_ns[bucket] += fmin(awaited_ns, window->state_ns[bucket]);
    }
    loaders->all_runnable_ns += window->all_runnable_ns * (1 - throttled_share);
    loaders->all_throttled_ns += window->all_runnable_ns * throttled_share;
    const struct gpui_job_thread *busiest = window->busiest;
    if (busiest && (!main_loader->name || awaited_ns > main_loader->awaited_ns)) {
        *main_loader =
            (struct gpui_main_loader){busiest->pid, busiest->name, busiest->affinity, awaited_ns};
    }
}
