#include "tools/cli/reruns.h"

#include <string.h>

#include "common/system/command.h"
#include "tools/trace/moment.h"

static bool takes_place_of(const struct gpui_process *later, const struct gpui_process *earlier) {
    const struct gpui_header *a = &later->header;
    const struct gpui_header *b = &earlier->header;
    uint64_t end_ns = gpui_max(earlier->end_ns, b->alive_ns) + (uint64_t)earlier->wall_offset_ns;
    return !later->hidden && earlier->ended != GPUI_ENDED_RUNNING &&
           gpui_process_wall_start_ns(later) > end_ns && a->rank == b->rank &&
           a->world_size == b->world_size && strcmp(a->label, b->label) == 0;
}

static const struct gpui_process *later_of(const struct gpui_process *a,
                                           const struct gpui_process *b) {
    return !a || gpui_process_wall_start_ns(b) > gpui_process_wall_start_ns(a) ? b : a;
}

// A label names a job, whatever its arguments. A rerun with no pair counts too, or one that failed
// at its start would pass on the strength of the run before.
static const struct gpui_process *
latest_rerun(const struct gpui_pair *pair, const gpui_pairs *pairs, const gpui_processes *shared) {
    const struct gpui_process *own = pair->shared->process;
    const struct gpui_process *latest = NULL;
    for (size_t i = 0; i < pairs->count; i++) {
        const struct gpui_process *other = pairs->items[i].shared->process;
        if (takes_place_of(other, own) && pairs->items[i].alone == pair->alone &&
            (own->header.label[0] || gpui_same_command(&own->header, &other->header))) {
            latest = later_of(latest, other);
        }
    }
    for (size_t i = 0; shared && i < shared->count; i++) {
        const struct gpui_process *other = shared->items[i];
        if (takes_place_of(other, own) && gpui_same_command(&own->header, &other->header)) {
            latest = later_of(latest, other);
        }
    }
    return latest;
}

static bool is_paired(const struct gpui_process *process, const gpui_pairs *pairs) {
    bool found = false;
    for (size_t i = 0; i < pairs->count; i++) {
        found |= pairs->items[i].shared->process == process;
    }
    return found;
}

void gpui_pass_over_earlier_runs(gpui_pairs *pairs, const gpui_processes *shared) {
    gpui_pairs kept = {0};
    for (size_t i = 0; i < pairs->count; i++) {
        const struct gpui_process *own = pairs->items[i].shared->process;
        const struct gpui_process *latest = latest_rerun(&pairs->items[i], pairs, shared);
        if (!latest) {
            *GPUI_APPEND(kept) = pairs->items[i];
            continue;
        }
        char *start = gpui_format_wall_time(gpui_process_wall_start_ns(own));
        gpui_message("passed over pid %u of %s, since its job ran again as pid %u%s; --pid %s "
                     "compares the earlier run",
                     own->header.pid, start, latest->header.pid,
                     is_paired(latest, pairs) ? "" : ", which has no baseline or no GPU work",
                     own->id);
        free(start);
    }
    free(pairs->items);
    *pairs = kept;
}
