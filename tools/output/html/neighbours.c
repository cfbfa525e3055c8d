// What a job's busiest neighbours did over its run.
#include <math.h>

#include "common/system/clock.h"
#include "tools/output/html/builder.h"

enum {
    MAX_NEIGHBOURS = 8,
    MAX_WINDOWS = 160,
};

// The host is sampled no more often than this.
#define MIN_WINDOW_NS (50 * GPUI_MS)

// A neighbour that is no culprit and keeps less than this of a core or a GPU busy is left out.
#define LEAST_ACTIVITY 0.05

// Traffic that ranks a neighbour as high as one busy core does: 100 MB a second.
#define BYTES_A_CORE_NS 0.1

// The value of a window that no sample covers, which is not 0%. page/neighbours.js has it too.
#define NO_SAMPLE (-1)

enum measure {
    CORE_PERCENT,
    GPU_PERCENT,
    STORAGE_KB_A_SECOND,
    MEASURES,
};

struct neighbour {
    const struct gpui_host_process *host_process;
    double weight;
    double values[MEASURES][MAX_WINDOWS];
};

struct neighbour_list {
    struct neighbour chosen[MAX_NEIGHBOURS];
    size_t count;
    size_t left_out;
};

// Culprits come before all others, and then traced jobs.
static double weight_of(const struct gpui_ledger *ledger, const gpui_findings *findings,
                        const struct gpui_host_process *host_process) {
    const struct gpui_activity *sums = &gpui_use_of(ledger, host_process)->activity;
    double busy =
        gpui_ratio(sums->on_core_ns + sums->gpu_use_ns + sums->storage_bytes / BYTES_A_CORE_NS,
                   ledger->sums.time_ns);
    double weight = busy >= LEAST_ACTIVITY ? busy / (1 + busy) : 0;
    weight += host_process->traced && gpui_gave_work(host_process->traced);
    for (size_t i = 0; i < findings->count; i++) {
        const struct gpui_finding *finding = &findings->items[i];
        for (size_t j = 0; j < finding->culprits.count; j++) {
            const struct gpui_culprit *culprit = &finding->culprits.items[j];
            if (culprit->host_process == host_process) {
                weight = fmax(weight, 2) + finding->share * culprit->share;
            }
        }
    }
    return weight;
}

static int by_weight_falling(const void *left, const void *right) {
    const struct neighbour *a = left;
    const struct neighbour *b = right;
    int order = GPUI_ORDER(b->weight, a->weight);
    return order ? order : GPUI_ORDER(a->host_process->number, b->host_process->number);
}

static void choose(struct neighbour_list *all, const struct gpui_ledger *ledger,
                   const gpui_findings *findings) {
    for (size_t i = 0; i < ledger->process_table->processes.count; i++) {
        const struct gpui_host_process *host_process = ledger->process_table->processes.items[i];
        double weight = gpui_is_neighbour(ledger->process_table, host_process)
                            ? weight_of(ledger, findings, host_process)
                            : 0;
        if (weight <= 0) {
            continue;
        }
        bool is_full = all->count == MAX_NEIGHBOURS;
        struct neighbour *last = &all->chosen[is_full ? all->count - 1 : all->count++];
        all->left_out += is_full;
        if (weight > last->weight) {
            last->host_process = host_process;
            last->weight = weight;
            qsort(all->chosen, all->count, sizeof *all->chosen, by_weight_falling);
        }
    }
}

// The mean of NVML's samples of the owner's processes, which scenes do not pass on.
static double gpu_percent_in_trace(const struct gpui_window_samples *samples, size_t number,
                                   const struct gpui_profile *profile,
                                   const struct gpui_host_process *owner) {
    const struct gpui_host_trace *trace = &samples->process_table->traces.items[number];
    struct gpui_interval rest = samples->window;
    double sampled_ns = 0;
    double percent_ns = 0;
    for (size_t i = 0; i < samples->readers[number].window.count; i++) {
        const struct gpui_slice *slice = &samples->readers[number].window.items[i];
        const struct gpui_client_signal *client = &slice->fields.signal.client;
        if (slice->kind != GPUI_SIGNAL || slice->fields.signal.type != GPUI_SIGNAL_GPU_USE ||
            (client->flags & GPUI_GPU_FOREIGN_PIDS)) {
            continue;
        }
        const struct gpui_host_process *user =
            gpui_process_by_pid(samples->process_table, trace, client->pid);
        const char *uuid = gpui_text(&trace->process->names, client->uuid);
        if (user && user->owner == owner && gpui_device_for(profile, uuid, client->address)) {
            struct gpui_interval sample = gpui_interval_of(slice->fields.span);
            sampled_ns += (double)gpui_common_ns(rest, sample);
            rest.start_ns = gpui_max(rest.start_ns, sample.end_ns);
            percent_ns += slice->inside_ns * (double)client->busy_percent;
        }
    }
    return sampled_ns > 0 ? percent_ns / sampled_ns : NO_SAMPLE;
}

// True if NVML listed the clients of the job's GPUs, and the owner was not among them.
static bool had_no_context(const struct gpui_window_samples *samples,
                           const struct gpui_profile *profile,
                           const struct gpui_host_process *owner) {
    bool listed = false;
    for (size_t i = 0; i < samples->signals.count; i++) {
        const struct gpui_sample *seen = &samples->signals.items[i];
        const struct gpui_signal *signal = &seen->slice->fields.signal;
        if (signal->type == GPUI_SIGNAL_GPU_CLIENT && seen->host_process == owner &&
            gpui_device_for(profile, gpui_text(seen->names, signal->client.uuid),
                            signal->client.address)) {
            return false;
        }
        listed |=
            signal->type == GPUI_SIGNAL_GPU && (signal->gpu.flags & GPUI_GPU_CLIENTS_LISTED) &&
            !(signal->gpu.flags & GPUI_GPU_FOREIGN_PIDS) &&
            gpui_device_for(profile, gpui_text(seen->names, signal->gpu.uuid), signal->gpu.address);
    }
    return listed;
}

// NVML leaves busy clients out of many samples, so a missing sample does not mean an idle client.
// Several traces may tell of the same use.
static double gpu_percent(const struct gpui_window_samples *samples,
                          const struct gpui_profile *profile,
                          const struct gpui_host_process *owner) {
    double most = had_no_context(samples, profile, owner) ? 0 : NO_SAMPLE;
    for (size_t i = 0; i < samples->process_table->traces.count; i++) {
        most = fmax(most, gpu_percent_in_trace(samples, i, profile, owner));
    }
    return most;
}

// An idle process has no samples of its own, so the host's tell whether anyone was looking.
static bool host_was_sampled(const struct gpui_window_samples *samples) {
    double sampled_ns = 0;
    for (size_t i = 0; i < samples->signals.count; i++) {
        if (gpui_signal_of(&samples->signals.items[i], GPUI_SIGNAL_HOST)) {
            sampled_ns += samples->signals.items[i].slice->inside_ns;
        }
    }
    return sampled_ns >= gpui_length_ns(samples->window) / 2;
}

static void observe(struct neighbour *neighbour, const struct gpui_window_samples *samples,
                    const struct gpui_profile *profile, size_t window) {
    double window_ns = gpui_length_ns(samples->window);
    double on_core_ns = 0;
    double storage_bytes = 0;
    bool storage_hidden = false;
    for (size_t i = 0; i < samples->processes.count; i++) {
        const struct gpui_sample *seen = &samples->processes.items[i];
        const struct gpui_process_sample *sample = &seen->slice->fields.process;
        if (seen->host_process == neighbour->host_process) {
            on_core_ns += gpui_part(seen, sample->on_core_ns);
            storage_bytes += gpui_part(seen, sample->read_bytes + sample->written_bytes);
            storage_hidden |= (sample->flags & GPUI_PROCESS_IO_HIDDEN) != 0;
        }
    }
    bool sampled = host_was_sampled(samples);
    neighbour->values[CORE_PERCENT][window] = sampled ? 100 * on_core_ns / window_ns : NO_SAMPLE;
    neighbour->values[STORAGE_KB_A_SECOND][window] =
        sampled && (storage_bytes > 0 || !storage_hidden) ? 1e6 * storage_bytes / window_ns
                                                          : NO_SAMPLE;
    neighbour->values[GPU_PERCENT][window] = gpu_percent(samples, profile, neighbour->host_process);
}

static void write_neighbour(struct gpui_json *json, const struct neighbour *neighbour,
                            size_t windows) {
    static const char *const keys[MEASURES] = {"core_percent", "gpu_percent", "storage_kb"};
    gpui_json_open(json, NULL, '{');
    gpui_page_name_host_process(json, neighbour->host_process);
    for (enum measure measure = 0; measure < MEASURES; measure++) {
        size_t count = windows;
        while (count && fabs(neighbour->values[measure][count - 1]) < 0.5) {
            count--;
        }
        gpui_json_open(json, keys[measure], '[');
        for (size_t i = 0; i < count; i++) {
            gpui_json_packed(json, i, lround(fmin(neighbour->values[measure][i], INT32_MAX)));
        }
        gpui_json_close(json, ']');
    }
    gpui_json_close(json, '}');
}

void gpui_page_write_neighbours(struct gpui_json *json, const struct gpui_ledger *ledger,
                                const gpui_findings *findings) {
    struct gpui_interval span = gpui_steady_span(ledger->steps);
    uint64_t length_ns = gpui_between(span.start_ns, span.end_ns);
    size_t windows = gpui_max(1, gpui_min(length_ns / MIN_WINDOW_NS, MAX_WINDOWS));
    uint64_t window_ns = gpui_max(1, length_ns / windows);
    struct neighbour_list *all = gpui_allocate(1, sizeof *all);
    choose(all, ledger, findings);
    struct gpui_window_samples samples = gpui_samples_open(ledger->process_table);
    for (size_t window = 0; all->count && window < windows; window++) {
        uint64_t start_ns = span.start_ns + window * window_ns;
        gpui_samples_read(&samples, (struct gpui_interval){start_ns, start_ns + window_ns});
        for (size_t i = 0; i < all->count; i++) {
            observe(&all->chosen[i], &samples, ledger->profile, window);
        }
    }
    gpui_samples_close(&samples);
    gpui_json_count(json, "windows", windows);
    gpui_json_count(json, "window_ns", window_ns);
    gpui_json_count(json, "neighbours_left_out", all->left_out);
    gpui_json_open(json, "neighbours", '[');
    for (size_t i = 0; i < all->count; i++) {
        write_neighbour(json, &all->chosen[i], windows);
    }
    gpui_json_close(json, ']');
    free(all);
}
