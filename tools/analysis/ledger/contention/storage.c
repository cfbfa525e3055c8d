#include "tools/analysis/ledger/contention/storage.h"

#include <math.h>
#include <string.h>

// A disk's counts and its users' are taken at different moments, and it has metadata and journals
// to move too. Less than this of its traffic is no sign of anyone.
#define MIN_FOREIGN_SHARE 0.2

static bool is_another_disk(const struct gpui_storage_contention *contention, const char *disk) {
    return contention->disk && disk[0] && strcmp(contention->disk, disk) != 0;
}

// Returns whether another disk had traffic to speak of.
static bool add_disks(struct gpui_storage_contention *contention,
                      const struct gpui_window_samples *samples, double weight) {
    double own_disk_bytes = 0;
    double all_bytes = 0;
    double most_bytes = 0;
    for (size_t i = 0; i < samples->signals.count; i++) {
        const struct gpui_sample *sample = &samples->signals.items[i];
        const struct gpui_signal *signal = gpui_signal_of(sample, GPUI_SIGNAL_DISK);
        double bytes =
            signal ? gpui_part(sample, signal->disk.read_bytes + signal->disk.written_bytes) : 0;
        all_bytes += bytes;
        most_bytes = fmax(most_bytes, bytes);
        if (signal && !is_another_disk(contention, gpui_text(sample->names, signal->disk.name))) {
            own_disk_bytes += bytes;
        }
    }
    contention->disk_bytes += own_disk_bytes;
    contention->disk_rate += weight * own_disk_bytes;
    return all_bytes - (contention->disk ? own_disk_bytes : most_bytes) >
           MIN_FOREIGN_SHARE * all_bytes;
}

void gpui_storage_contention_add(struct gpui_storage_contention *contention,
                                 const struct gpui_window_samples *samples,
                                 const struct gpui_job_threads *job_threads, double blocked_ns) {
    contention->traffic.asked_bytes += job_threads->traffic.asked_bytes;
    contention->traffic.read_bytes += job_threads->traffic.read_bytes;
    contention->traffic.written_bytes += job_threads->traffic.written_bytes;
    contention->traffic.major_faults += job_threads->traffic.major_faults;
    contention->disk = job_threads->disk;
    contention->remote = job_threads->remote;
    contention->blocked_ns += blocked_ns;
    double weight = blocked_ns / gpui_length_ns(samples->window);
    contention->own_rate +=
        weight * (job_threads->traffic.read_bytes + job_threads->traffic.written_bytes);
    bool several_disks = add_disks(contention, samples, weight);
    for (size_t i = 0; weight > 0 && i < samples->processes.count; i++) {
        const struct gpui_sample *sample = &samples->processes.items[i];
        const struct gpui_process_sample *record = &sample->slice->fields.process;
        const char *disk = gpui_text(sample->names, record->disk);
        if (!gpui_is_neighbour(samples->process_table, sample->host_process) ||
            is_another_disk(contention, disk)) {
            continue;
        }
        // In bytes for now; gpui_storage_contention_finish turns them into time.
        gpui_charge(sample->host_process, GPUI_DISK,
                    weight * gpui_part(sample, record->read_bytes + record->written_bytes),
                    several_disks && !(contention->disk && disk[0]));
        if ((record->flags & GPUI_PROCESS_IO_HIDDEN) && (record->flags & GPUI_PROCESS_BLOCKED)) {
            sample->host_process->weights[GPUI_DISK] += weight * sample->slice->inside_ns;
        }
    }
}

void gpui_storage_contention_finish(struct gpui_storage_contention *contention,
                                    const struct gpui_process_table *process_table) {
    double named = 0;
    double hidden_weights = 0;
    for (size_t i = 0; i < process_table->processes.count; i++) {
        named += process_table->processes.items[i]->taken_ns[GPUI_DISK];
        hidden_weights += process_table->processes.items[i]->weights[GPUI_DISK];
    }
    // The disk's own count is the judge: a process may be busy on another, or only fill the cache.
    double foreign =
        contention->disk_rate > 0 ? fmax(0, contention->disk_rate - contention->own_rate) : named;
    double all = foreign + contention->own_rate;
    foreign = foreign > MIN_FOREIGN_SHARE * all ? foreign : 0;
    double unnamed = foreign - named > MIN_FOREIGN_SHARE * all ? foreign - named : 0;
    contention->others_share = gpui_ratio(foreign, all);
    double scale = gpui_ratio(contention->others_share * contention->blocked_ns, named + unnamed);
    for (size_t i = 0; i < process_table->processes.count; i++) {
        struct gpui_host_process *host_process = process_table->processes.items[i];
        host_process->taken_ns[GPUI_DISK] *= scale;
        host_process->guessed_ns[GPUI_DISK] *= scale;
        gpui_charge(host_process, GPUI_DISK,
                    scale * unnamed * gpui_ratio(host_process->weights[GPUI_DISK], hidden_weights),
                    1);
    }
    gpui_charge(process_table->unnamed, GPUI_DISK, hidden_weights > 0 ? 0 : scale * unnamed, 0);
}
