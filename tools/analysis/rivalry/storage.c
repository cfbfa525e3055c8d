#include "tools/analysis/rivalry/storage.h"

#include <math.h>
#include <string.h>

// A disk's counts and its users' are taken at different moments, and it has metadata and journals
// to move too. Less than this of its traffic is no sign of anyone.
#define MIN_FOREIGN_SHARE 0.2

static bool is_another_disk(const struct gpui_storage_rivalry *rivalry, const char *disk) {
    return rivalry->disk && disk[0] && strcmp(rivalry->disk, disk) != 0;
}

// Returns whether another disk had traffic to speak of.
static bool add_disks(struct gpui_storage_rivalry *rivalry, const struct gpui_scene *scene,
                      double weight) {
    double own_disk_bytes = 0;
    double all_bytes = 0;
    double most_bytes = 0;
    for (size_t i = 0; i < scene->signals.count; i++) {
        const struct gpui_sighting *sighting = &scene->signals.items[i];
        const struct gpui_signal *signal = gpui_signal_of(sighting, GPUI_SIGNAL_DISK);
        double bytes =
            signal ? gpui_part(sighting, signal->disk.read_bytes + signal->disk.written_bytes) : 0;
        all_bytes += bytes;
        most_bytes = fmax(most_bytes, bytes);
        if (signal && !is_another_disk(rivalry, gpui_text(sighting->names, signal->disk.name))) {
            own_disk_bytes += bytes;
        }
    }
    rivalry->disk_bytes += own_disk_bytes;
    rivalry->disk_rate += weight * own_disk_bytes;
    return all_bytes - (rivalry->disk ? own_disk_bytes : most_bytes) >
           MIN_FOREIGN_SHARE * all_bytes;
}

void gpui_storage_rivalry_add(struct gpui_storage_rivalry *rivalry, const struct gpui_scene *scene,
                              const struct gpui_crew *crew, double blocked_ns) {
    rivalry->traffic.asked_bytes += crew->traffic.asked_bytes;
    rivalry->traffic.read_bytes += crew->traffic.read_bytes;
    rivalry->traffic.written_bytes += crew->traffic.written_bytes;
    rivalry->traffic.major_faults += crew->traffic.major_faults;
    rivalry->disk = crew->disk;
    rivalry->remote = crew->remote;
    rivalry->blocked_ns += blocked_ns;
    double weight = blocked_ns / gpui_length_ns(scene->window);
    rivalry->own_rate += weight * (crew->traffic.read_bytes + crew->traffic.written_bytes);
    bool several_disks = add_disks(rivalry, scene, weight);
    for (size_t i = 0; weight > 0 && i < scene->processes.count; i++) {
        const struct gpui_sighting *sighting = &scene->processes.items[i];
        const struct gpui_process_sample *sample = &sighting->slice->fields.process;
        const char *disk = gpui_text(sighting->names, sample->disk);
        if (!gpui_is_neighbour(scene->cast, sighting->actor) || is_another_disk(rivalry, disk)) {
            continue;
        }
        // In bytes for now; gpui_storage_rivalry_finish turns them into time.
        gpui_charge(sighting->actor, GPUI_DISK,
                    weight * gpui_part(sighting, sample->read_bytes + sample->written_bytes),
                    several_disks && !(rivalry->disk && disk[0]));
        if ((sample->flags & GPUI_PROCESS_IO_HIDDEN) && (sample->flags & GPUI_PROCESS_BLOCKED)) {
            sighting->actor->weights[GPUI_DISK] += weight * sighting->slice->inside_ns;
        }
    }
}

void gpui_storage_rivalry_finish(struct gpui_storage_rivalry *rivalry,
                                 const struct gpui_cast *cast) {
    double named = 0;
    double hidden_weights = 0;
    for (size_t i = 0; i < cast->actors.count; i++) {
        named += cast->actors.items[i]->taken_ns[GPUI_DISK];
        hidden_weights += cast->actors.items[i]->weights[GPUI_DISK];
    }
    // The disk's own count is the judge: a process may be busy on another, or only fill the cache.
    double foreign =
        rivalry->disk_rate > 0 ? fmax(0, rivalry->disk_rate - rivalry->own_rate) : named;
    double all = foreign + rivalry->own_rate;
    foreign = foreign > MIN_FOREIGN_SHARE * all ? foreign : 0;
    double unnamed = foreign - named > MIN_FOREIGN_SHARE * all ? foreign - named : 0;
    rivalry->others_share = gpui_ratio(foreign, all);
    double scale = gpui_ratio(rivalry->others_share * rivalry->blocked_ns, named + unnamed);
    for (size_t i = 0; i < cast->actors.count; i++) {
        struct gpui_actor *actor = cast->actors.items[i];
        actor->taken_ns[GPUI_DISK] *= scale;
        actor->guessed_ns[GPUI_DISK] *= scale;
        gpui_charge(actor, GPUI_DISK,
                    scale * unnamed * gpui_ratio(actor->weights[GPUI_DISK], hidden_weights), 1);
    }
    gpui_charge(cast->unnamed, GPUI_DISK, hidden_weights > 0 ? 0 : scale * unnamed, 0);
}
