#include "tools/analysis/jobs/pairing.h"

#include <string.h>

#include "common/format/exchanges.h"
#include "common/system/command.h"

// Two programs on one framework share some kernels; two runs of one program share nearly all.
#define MIN_KERNEL_LIKENESS 0.5

static struct gpui_intern kernel_names(const struct gpui_profile *profile) {
    struct gpui_intern names = {0};
    for (size_t i = 0; i < profile->kernels.rows.count; i++) {
        const char *name = gpui_text(&profile->process->names, profile->kernels.rows.items[i].key);
        if (name[0] && !gpui_nccl_kernel_of(name)) { // one rank alone has none of those
            gpui_key_number(&names, name, strlen(name));
        }
    }
    return names;
}

// The share of their kernels that both have.
static double kernel_likeness(const struct gpui_profile *a, const struct gpui_profile *b) {
    struct gpui_intern in_a = kernel_names(a);
    struct gpui_intern in_b = kernel_names(b);
    uint32_t in_both = 0;
    for (uint32_t i = 0; i < in_a.count; i++) {
        in_both += gpui_intern_find(&in_b, in_a.entries[i].key, in_a.entries[i].size) != 0;
    }
    double likeness = gpui_ratio(in_both, in_a.count + in_b.count - in_both);
    // A trace may lack the names: a light one of graphs, or of a program that only copies.
    if ((!in_a.count || !in_b.count) && !a->kernels.rows.count == !b->kernels.rows.count) {
        likeness = MIN_KERNEL_LIKENESS;
    }
    gpui_intern_free(&in_a);
    gpui_intern_free(&in_b);
    return likeness;
}

static bool same_label(const struct gpui_profile *a, const struct gpui_profile *b) {
    const char *label = a->process->header.label;
    return label[0] && strcmp(label, b->process->header.label) == 0;
}

static bool label_is_among(const struct gpui_profile *profile, const gpui_profiles *others) {
    for (size_t i = 0; i < others->count; i++) {
        if (same_label(profile, others->items[i])) {
            return true;
        }
    }
    return false;
}

// The share of the longer command line that the two have in common at their two ends, and
// 1 more if their hidden arguments are the same too.
static double command_likeness(const struct gpui_profile *first,
                               const struct gpui_profile *second) {
    const char *a = first->process->header.command;
    const char *b = second->process->header.command;
    size_t a_length = strlen(a);
    size_t b_length = strlen(b);
    size_t shorter = gpui_min(a_length, b_length);
    size_t same = 0;
    while (same < shorter && a[same] == b[same]) {
        same++;
    }
    for (size_t back = 1; same < shorter && a[a_length - back] == b[b_length - back]; back++) {
        same++;
    }
    return gpui_ratio((double)same, (double)gpui_max(a_length, b_length)) +
           gpui_same_command(&first->process->header, &second->process->header);
}

// Compared in order, the first difference deciding.
struct fit {
    double scores[6];
};

static bool fits_better(struct fit a, struct fit b) {
    for (size_t i = 0; i < GPUI_COUNT_OF(a.scores); i++) {
        int order = GPUI_ORDER(a.scores[i], b.scores[i]);
        if (order) {
            return order > 0;
        }
    }
    return false;
}

static struct gpui_pair find_baseline(const struct gpui_profile *process,
                                      const gpui_profiles *alone, const gpui_profiles *shared) {
    const struct gpui_header *own = &process->process->header;
    bool by_label = label_is_among(process, alone);
    struct gpui_pair pair = {NULL, process, by_label ? "label" : "executable", GPUI_NO_SCALING};
    struct fit best = {{-1}};
    for (size_t i = 0; i < alone->count; i++) {
        const struct gpui_profile *candidate = alone->items[i];
        const struct gpui_header *other = &candidate->process->header;
        bool same_program = gpui_same_program(candidate->process, process->process);
        double likeness = kernel_likeness(candidate, process);
        // A baseline whose label found its job is that job's, and two labels name two jobs.
        bool named_otherwise =
            label_is_among(candidate, shared) || (own->label[0] && other->label[0]);
        bool eligible = by_label
                            ? same_label(candidate, process)
                            : same_program && likeness >= MIN_KERNEL_LIKENESS && !named_otherwise;
        bool is_itself = gpui_same_process(candidate->process, process->process);
        struct fit fit = {{is_itself, same_program, other->rank == own->rank, likeness,
                           command_likeness(candidate, process), (double)other->anchor_wall_ns}};
        if (eligible && candidate->first_submission_ns && fits_better(fit, best)) {
            best = fit;
            pair.alone = candidate;
        }
    }
    return pair;
}

static int by_likeness_falling(const void *left, const void *right) {
    const struct gpui_pair *a = left;
    const struct gpui_pair *b = right;
    int order =
        GPUI_ORDER(command_likeness(b->alone, b->shared), command_likeness(a->alone, a->shared));
    return order ? order
                 : GPUI_ORDER(gpui_process_wall_start_ns(a->shared->process),
                              gpui_process_wall_start_ns(b->shared->process));
}

gpui_pairs gpui_pair_processes(const gpui_profiles *alone, const gpui_profiles *shared) {
    gpui_pairs pairs = {0};
    for (size_t i = 0; i < shared->count; i++) {
        struct gpui_pair pair = find_baseline(shared->items[i], alone, shared);
        if (pair.alone && pair.shared->first_submission_ns) {
            *GPUI_APPEND(pairs) = pair;
        }
    }
    GPUI_SORT(pairs, by_likeness_falling);
    return pairs;
}

bool gpui_lacks_partner(const struct gpui_profile *baseline, const gpui_pairs *pairs) {
    const struct gpui_header *own = &baseline->process->header;
    for (size_t i = 0; i < pairs->count; i++) {
        const struct gpui_profile *used = pairs->items[i].alone;
        bool is_rerun =
            same_label(baseline, used) || gpui_same_command(own, &used->process->header);
        if (used == baseline || (is_rerun && own->rank == used->process->header.rank)) {
            return false;
        }
    }
    return baseline->first_submission_ns != 0;
}
