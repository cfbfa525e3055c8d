// report --json: a process's transfers, and its failed calls.
#include <math.h>

#include "tools/output/json_parts.h"
#include "tools/output/links.h"
#include "tools/output/results.h"
#include "tools/output/words.h"

static void write_ordinal(struct gpui_json *json, const char *key, uint64_t device) {
    gpui_json_number(json, key, device ? (double)device - 1 : NAN);
}

static void write_rate(struct gpui_json *json, const char *key, double bytes_per_ns) {
    gpui_json_number(json, key, bytes_per_ns > 0 ? bytes_per_ns * 1e9 : NAN);
}

static void write_route(struct gpui_json *json, const struct gpui_ledger *ledger,
                        const struct gpui_route *route) {
    const struct gpui_profile *profile = ledger->profile;
    double unknown = route->timed.time_ns > 0 ? 0 : NAN; // added to each, which makes them null
    gpui_json_open(json, NULL, '{');
    write_ordinal(json, "device", route->device);
    gpui_json_text(json, "direction", gpui_route_direction(route));
    write_ordinal(json, "peer_device", route->peer);
    gpui_json_count(json, "count", route->copies);
    gpui_json_count(json, "bytes", route->bytes);
    gpui_json_seconds(json, "seconds", unknown + route->timed.time_ns);
    write_rate(json, "bytes_per_second", gpui_bytes_per_ns(route->timed));
    write_rate(json, "link_bytes_per_second",
               gpui_link_bytes_per_ns(ledger->rows->machine, profile->process, route));
    gpui_json_seconds(json, "beside_copies_seconds", unknown + route->beside_copies_ns);
    gpui_json_seconds(json, "beside_kernels_seconds", unknown + route->beside_kernels_ns);
    gpui_json_count(json, "asynchronous", route->asynchronous);
    bool judged = route->unwaited || !route->asynchronous || profile->transfers.unwaited.judged_all;
    gpui_json_number(json, "unwaited", judged ? (double)route->unwaited : NAN);
    gpui_json_count(json, "failed", route->failed);
    gpui_json_close(json, '}');
}

static void write_broadcast(struct gpui_json *json, const struct gpui_process *process,
                            const struct gpui_broadcast *broadcast) {
    gpui_json_open(json, NULL, '{');
    gpui_json_call(json, gpui_api_of(&process->names, broadcast->api));
    gpui_json_count(json, "bytes", broadcast->bytes);
    gpui_json_count(json, "count", broadcast->count);
    gpui_json_seconds(
        json, "seconds",
        broadcast->timed_count ? broadcast->whole.time_ns / (double)broadcast->timed_count : NAN);
    write_rate(json, "bytes_per_second", gpui_bytes_per_ns(broadcast->whole));
    gpui_json_open(json, "copies", '[');
    for (size_t i = 0; i < broadcast->leg_count; i++) {
        const struct gpui_broadcast_leg *leg = &broadcast->legs[i];
        gpui_json_open(json, NULL, '{');
        write_ordinal(json, "device", leg->device);
        write_rate(json, "bytes_per_second", gpui_bytes_per_ns(leg->timed));
        gpui_json_number(json, "overlap",
                         leg->timed.time_ns > 0 ? leg->overlapped_ns / leg->timed.time_ns : NAN);
        gpui_json_count(json, "failed", leg->failed);
        gpui_json_count(json, "result", leg->result);
        gpui_json_close(json, '}');
    }
    gpui_json_close(json, ']');
    gpui_json_close(json, '}');
}

static void write_failure(struct gpui_json *json, const struct gpui_call_site *site) {
    gpui_json_open(json, NULL, '{');
    gpui_json_call(json, site->api);
    gpui_json_count(json, "result", site->result);
    gpui_json_text(json, "result_name", gpui_failure_name(site->api, site->result));
    gpui_json_count(json, "count", site->calls);
    write_ordinal(json, "device", site->device);
    gpui_json_stack(json, site);
    gpui_json_close(json, '}');
}

// A damaged trace's sums can exceed any count.
static uint64_t whole(double sum) {
    return sum < 0x1p64 ? (uint64_t)sum : UINT64_MAX;
}

static void write_migrations(struct gpui_json *json, const struct gpui_ledger *ledger) {
    const struct gpui_profile *profile = ledger->profile;
    const struct gpui_migrated *ever = ledger->rows->ever_migrated;
    if (!profile->transfers.managed_bytes || !profile->has_gpu_times ||
        (profile->process->header.flags & GPUI_NO_MIGRATIONS)) {
        gpui_json_text(json, "migrations", NULL);
        return;
    }
    gpui_json_open(json, "migrations", '{');
    gpui_json_count(json, "gpu_faults", whole(ever[GPUI_GPU_FAULTS].faults));
    gpui_json_count(json, "host_faults", whole(ever[GPUI_HOST_FAULTS].faults));
    gpui_json_count(json, "to_gpu_bytes", whole(ever[GPUI_GPU_FAULTS].bytes));
    gpui_json_count(json, "to_host_bytes", whole(ever[GPUI_HOST_FAULTS].bytes));
    gpui_json_count(json, "prefetched_bytes", whole(ever[GPUI_PREFETCHES].bytes));
    gpui_json_close(json, '}');
}

void gpui_json_mapped(struct gpui_json *json, const char *key, const gpui_mapped_kernels *kernels) {
    gpui_json_open(json, key, '[');
    for (size_t i = 0; i < kernels->count; i++) {
        const struct gpui_mapped_kernel *kernel = &kernels->items[i];
        gpui_json_open(json, NULL, '{');
        gpui_json_text(json, "name", kernel->title);
        gpui_json_count(json, "buffer", kernel->buffer);
        gpui_json_count(json, "buffer_bytes", kernel->bytes);
        gpui_json_count(json, "launches", kernel->launches);
        gpui_json_seconds(json, "mapped_seconds", kernel->mapped_ns > 0 ? kernel->mapped_ns : NAN);
        gpui_json_seconds(json, "device_seconds", kernel->device_ns > 0 ? kernel->device_ns : NAN);
        gpui_json_seconds(json, "copy_seconds", kernel->copy_ns > 0 ? kernel->copy_ns : NAN);
        if (gpui_copy_is_timed(kernel)) {
            gpui_json_flag(json, "copy_wins", gpui_copy_wins(kernel));
        } else {
            gpui_json_text(json, "copy_wins", NULL);
        }
        gpui_json_close(json, '}');
    }
    gpui_json_close(json, ']');
}

void gpui_json_transfers(struct gpui_json *json, const struct gpui_report *report,
                         const struct gpui_sites *sites) {
    const struct gpui_ledger *ledger = &report->ledger;
    const struct gpui_profile *profile = ledger->profile;
    gpui_json_open(json, "transfers", '[');
    for (size_t i = 0; i < profile->transfers.routes.count; i++) {
        write_route(json, ledger, &profile->transfers.routes.items[i]);
    }
    gpui_json_close(json, ']');
    gpui_json_open(json, "broadcasts", '[');
    for (size_t i = 0; i < profile->transfers.broadcasts.count; i++) {
        write_broadcast(json, profile->process, &profile->transfers.broadcasts.items[i]);
    }
    gpui_json_close(json, ']');
    gpui_json_mapped(json, "mapped_kernels", &ledger->rows->mapped);
    write_migrations(json, ledger);
    gpui_json_open(json, "failed_calls", '[');
    for (size_t i = 0; i < sites->failed.count; i++) {
        write_failure(json, &sites->failed.items[i]);
    }
    gpui_json_close(json, ']');
}
