// Every kind of call is a candidate marker. What counts is what lies between its occurrences, in
// launches more than in time, so that contention does not change the answer.
#include "tools/analysis/steps/period.h"

#include "tools/trace/workers.h"

enum {
    // Steps differ by up to one part in this many, from logging or data-dependent branches.
    LENGTH_TOLERANCE = 4,
    // Three equal stretches are no accident; stretches that are only alike must be more.
    MIN_EXACT_STEPS = 3,
    MIN_SIMILAR_STEPS = 8,
    // A loop that never waits is a step only if it has this many launches; a shorter one is
    // more likely the body of a loop inside the step.
    MIN_UNWAITED_LENGTH = 8,
    // The commonest stretch survives among this many, since the rarest gives way to a new one.
    KINDS_OF_STRETCH = 3,
    // Bounds memory on a sequence with no order in it.
    MAX_MARKERS = 32768,
    // Each reads all the calls, and takes the markers of some signatures. More gain little.
    MAX_SHARES = 6,
};

// An evaluation or logging step is "occasional" up to one step in five.
#define MAX_BREAKS 0.2
// Start-up and evaluation may make the rest of the launches. Chance alone reaches about a quarter.
#define MIN_LAUNCH_COVERAGE 0.4
// A loop that takes less of the launches or time than this, against the best, is inside the step.
#define MIN_RELATIVE_COVERAGE 0.55
// A loop inside the step is broken once a step; a step itself, hardly ever.
#define MAX_UNWAITED_BREAKS 0.002

struct stretches {
    uint64_t content; // of the first
    uint64_t count;
    uint64_t waiting; // how many hold a wait
    uint64_t length;  // these three are sums
    uint64_t copies;
    uint64_t time_ns;
    uint64_t mean_length; // rounded
};

struct stretch {
    uint64_t content;
    uint64_t length;
    uint64_t copies;
    bool waits;
};

struct candidate {
    struct gpui_position last;
    uint64_t occurrences;
    // In a steady loop a stretch is like the one before, so such repeats are counted together.
    struct stretch latest;
    uint64_t repeats; // these two: that are not yet counted
    uint64_t repeats_ns;
    struct gpui_marker marker;
    uint64_t first_place; // orders the candidates by their first occurrence
    struct stretches all;
    struct stretches exact[KINDS_OF_STRETCH];
    struct stretches similar[KINDS_OF_STRETCH];
};

struct search {
    GPUI_MAP(struct candidate) candidates;
    uint64_t total_length;
    uint64_t resumed_ns; // no stretch reaches back before this, since calls are missing there
    bool has_gaps;       // it is of windows, which have few steps
};

struct option {
    const struct candidate *candidate;
    const struct stretches *typical;
    bool exact;
};

bool gpui_similar_length(uint64_t length, uint64_t typical) {
    return (gpui_max(length, typical) - gpui_min(length, typical)) * LENGTH_TOLERANCE <= typical;
}

static inline void count_stretches(struct stretches *kind, const struct stretches *more) {
    kind->count += more->count;
    kind->waiting += more->waiting;
    kind->length += more->length;
    kind->copies += more->copies;
    kind->time_ns += more->time_ns;
}

// Of `more`, all have one length and one content.
GPUI_ALWAYS_INLINE void add_stretches(struct stretches *kinds, bool exact,
                                      const struct stretches *more) {
    uint64_t length = more->mean_length;
    uint64_t content = more->content;
    struct stretches *kind = NULL;
#pragma GCC unroll 3
    for (int i = 0; i < KINDS_OF_STRETCH; i++) {
        struct stretches *known = &kinds[i];
        if (known->count &&
            (exact ? content == known->content : gpui_similar_length(length, known->mean_length)) &&
            (!kind || known->count > kind->count)) {
            kind = known;
        }
    }
    if (!kind) {
        kind = &kinds[0];
#pragma GCC unroll 3
        for (int i = 1; i < KINDS_OF_STRETCH; i++) {
            kind = kinds[i].count < kind->count ? &kinds[i] : kind;
        }
        *kind = (struct stretches){.content = content, .mean_length = length};
    }
    count_stretches(kind, more);
    if (length != kind->mean_length) { // which spares most stretches a slow division
        kind->mean_length = (kind->length + kind->count / 2) / kind->count;
    }
}

static void count_repeats(struct candidate *candidate) {
    const struct stretch *stretch = &candidate->latest;
    uint64_t count = candidate->repeats;
    if (count) {
        struct stretches repeats = {.content = stretch->content,
                                    .count = count,
                                    .waiting = count * stretch->waits,
                                    .length = count * stretch->length,
                                    .copies = count * stretch->copies,
                                    .time_ns = candidate->repeats_ns,
                                    .mean_length = stretch->length};
        add_stretches(candidate->exact, true, &repeats);
        add_stretches(candidate->similar, false, &repeats);
        count_stretches(&candidate->all, &repeats);
        candidate->repeats = candidate->repeats_ns = 0;
    }
}

GPUI_ALWAYS_INLINE void add_stretch(struct candidate *candidate, const struct gpui_position *to) {
    const struct gpui_position *from = &candidate->last;
    const struct stretch *latest = &candidate->latest;
    struct stretch stretch = {to->content - from->content, to->length - from->length,
                              to->copies - from->copies, to->waits > from->waits};
    if (stretch.content != latest->content || stretch.length != latest->length ||
        stretch.copies != latest->copies || stretch.waits != latest->waits) {
        count_repeats(candidate);
        candidate->latest = stretch;
    }
    candidate->repeats++;
    candidate->repeats_ns += to->time_ns - from->time_ns;
}

// Returns the gap that this occurrence has; 0 for the first.
GPUI_ALWAYS_INLINE uint64_t add_occurrence(struct search *search, struct gpui_marker marker,
                                           const struct gpui_sequence *sequence) {
    const struct gpui_position *position = &sequence->position;
    if (search->candidates.count >= MAX_MARKERS &&
        !GPUI_MAP_FIND(search->candidates, marker.signature, marker.gap, marker.content)) {
        return 0;
    }
    struct candidate *candidate =
        GPUI_MAP_AT(search->candidates, marker.signature, marker.gap, marker.content);
    if (!candidate->occurrences) {
        candidate->marker = marker;
        candidate->first_place = 2 * sequence->reader.next + (marker.gap != 0);
    }
    bool follows = candidate->occurrences++ && candidate->last.time_ns >= search->resumed_ns;
    uint64_t gap = follows ? position->length - candidate->last.length + 1 : 0;
    if (gap > 1) {
        add_stretch(candidate, position);
    }
    if (gap != 1) { // a repeat with no launch in between is the same occurrence
        candidate->last = *position;
    }
    return gap;
}

// Returns when the next part begins.
static uint64_t follow_windows(struct search *search, const struct gpui_windows_seen *windows,
                               size_t *part, uint64_t now_ns) {
    for (; windows && *part < windows->parts.count; ++*part) {
        const struct gpui_detailed_time *next = &windows->parts.items[*part];
        if (next->when.start_ns > now_ns) {
            return next->when.start_ns;
        }
        search->resumed_ns = next->is_first ? next->when.start_ns : search->resumed_ns;
    }
    return UINT64_MAX;
}

struct scanning {
    const struct gpui_profile *profile;
    bool busiest_thread;
    const struct gpui_marker *wanted;
    size_t share_count;
    struct search shares[MAX_SHARES];
};

static void scan_share(void *context, size_t share) {
    struct scanning *scanning = context;
    const struct gpui_marker *wanted = scanning->wanted;
    struct search search = {.has_gaps = scanning->profile->call_log.only_in != NULL};
    struct gpui_sequence sequence = gpui_sequence_of(scanning->profile, scanning->busiest_thread);
    size_t part = 0;
    for (uint64_t part_ns = 0; gpui_sequence_next(&sequence);) {
        if (sequence.position.time_ns >= part_ns) {
            part_ns = follow_windows(&search, scanning->profile->call_log.only_in, &part,
                                     sequence.position.time_ns);
        }
        struct gpui_marker marker = {.signature = sequence.kind->signature,
                                     .busiest_thread = scanning->busiest_thread};
        if (sequence.kind->is_run || (wanted && marker.signature != wanted->signature) ||
            (marker.signature >> 32) * scanning->share_count >> 32 != share) {
            continue;
        }
        // Where the kernels are no markers, they tell one wait from another.
        if (sequence.log->has_exact_waits && sequence.correlation) {
            struct gpui_marker after_work = marker;
            after_work.content = sequence.correlation;
            add_occurrence(&search, after_work, &sequence);
        }
        // A call made several times a step can still mark it, told apart by the gap before it.
        marker.gap = add_occurrence(&search, marker, &sequence);
        if (marker.gap > 1) {
            add_occurrence(&search, marker, &sequence);
        }
    }
    for (size_t i = 0; i < search.candidates.count; i++) {
        count_repeats(&search.candidates.items[i]);
    }
    search.total_length = sequence.position.length;
    scanning->shares[share] = search;
}

static int by_first_place(const void *left, const void *right) {
    const struct candidate *a = left;
    const struct candidate *b = right;
    return GPUI_ORDER(a->first_place, b->first_place);
}

// Gives the same candidates in any number of shares.
static struct search scan(const struct gpui_profile *profile, bool busiest_thread,
                          const struct gpui_marker *wanted) {
    bool spreads = !wanted && gpui_is_worth_spreading(profile->process);
    struct scanning scanning = {
        profile, busiest_thread, wanted,
        .share_count = spreads ? gpui_min(1 + gpui_count_spare_cores(), MAX_SHARES) : 1};
    gpui_in_parallel(scanning.share_count, scan_share, &scanning);
    struct search search = scanning.shares[0];
    for (struct search *share = scanning.shares + 1; share < scanning.shares + scanning.share_count;
         share++) {
        for (size_t i = 0; i < share->candidates.count; i++) {
            *GPUI_APPEND(search.candidates) = share->candidates.items[i];
        }
        GPUI_MAP_FREE(share->candidates);
        GPUI_SORT(search.candidates, by_first_place);
        search.candidates.count = gpui_min(search.candidates.count, MAX_MARKERS);
    }
    return search;
}

static struct option option_of(const struct candidate *candidate, bool exact) {
    const struct stretches *kinds = exact ? candidate->exact : candidate->similar;
    struct option option = {candidate, &kinds[0], exact};
    for (int i = 1; i < KINDS_OF_STRETCH; i++) {
        option.typical = kinds[i].count > option.typical->count ? &kinds[i] : option.typical;
    }
    return option;
}

static bool waits(struct option option) {
    return option.typical->waiting * 2 > option.typical->count;
}

// The share of its stretches that are not typical.
static double breaks_of(struct option option) {
    uint64_t all = option.candidate->all.count;
    return gpui_ratio((double)(all - option.typical->count), (double)all);
}

static bool is_periodic(const struct search *search, struct option option) {
    return option.typical->count >=
               (option.exact || search->has_gaps ? MIN_EXACT_STEPS : MIN_SIMILAR_STEPS) &&
           breaks_of(option) <= MAX_BREAKS &&
           (double)option.typical->length >= MIN_LAUNCH_COVERAGE * (double)search->total_length;
}

static bool is_whole_step(struct option option) {
    return waits(option) || (option.exact && option.typical->mean_length >= MIN_UNWAITED_LENGTH &&
                             breaks_of(option) <= MAX_UNWAITED_BREAKS);
}

// Periods nest: a loop in the step, the step, the interval between evaluations. The step is the
// shortest that looks like a whole one; if none does, the longest period there is.
static bool is_better(struct option a, struct option b) {
    int order = GPUI_ORDER(is_whole_step(a), is_whole_step(b));
    order = order ? order : GPUI_ORDER(a.exact, b.exact);
    if (!order) {
        order = GPUI_ORDER(a.typical->mean_length, b.typical->mean_length);
        order = is_whole_step(a) ? -order : order;
    }
    // Of equal periods, the marker that start-up and evaluation have least to do with.
    order = order ? order
                  : GPUI_ORDER(b.candidate->all.count - b.typical->count,
                               a.candidate->all.count - a.typical->count);
    order = order ? order : GPUI_ORDER(a.typical->count, b.typical->count);
    order = order ? order : GPUI_ORDER(b.candidate->occurrences, a.candidate->occurrences);
    order = order ? order : GPUI_ORDER(!a.candidate->marker.content, !b.candidate->marker.content);
    order = order ? order : GPUI_ORDER(!a.candidate->marker.gap, !b.candidate->marker.gap);
    return order > 0;
}

static struct gpui_period period_of(struct option option) {
    return (struct gpui_period){
        option.candidate->marker,
        option.typical->mean_length,
        option.typical->copies / option.typical->count,
        waits(option),
        is_whole_step(option),
        gpui_ratio((double)option.typical->length, (double)option.typical->count),
        false};
}

// A loop that runs a varying number of times a step leaves no typical stretch, but the step still
// ends in a wait. Its period has no length, since every step is as typical as another.
static struct gpui_period varying_period(const struct search *search) {
    const struct candidate *best = NULL;
    for (size_t i = 0; i < search->candidates.count; i++) {
        const struct candidate *candidate = &search->candidates.items[i];
        const struct stretches *all = &candidate->all;
        if (!candidate->marker.gap && !candidate->marker.content &&
            all->count >= MIN_SIMILAR_STEPS && all->waiting == all->count &&
            (double)all->length >= MIN_RELATIVE_COVERAGE * (double)search->total_length &&
            (!best || all->count > best->all.count)) {
            best = candidate;
        }
    }
    if (!best) {
        return (struct gpui_period){0};
    }
    struct gpui_period period = {.marker = best->marker,
                                 .waits = true,
                                 .is_whole = true,
                                 .mean_length =
                                     gpui_ratio((double)best->all.length, (double)best->all.count)};
    period.marker.varies = true;
    return period;
}

static struct gpui_period choose(const struct search *search, const struct gpui_marker *wanted) {
    GPUI_ARRAY(struct option) options = {0};
    uint64_t most_length = 0;
    uint64_t most_time_ns = 0;
    for (size_t i = 0; i < 2 * search->candidates.count; i++) {
        struct option option = option_of(&search->candidates.items[i / 2], i % 2);
        if (is_periodic(search, option) &&
            (!wanted || (option.candidate->marker.gap == wanted->gap &&
                         option.candidate->marker.content == wanted->content))) {
            *GPUI_APPEND(options) = option;
            most_length = gpui_max(most_length, option.typical->length);
            most_time_ns = gpui_max(most_time_ns, option.typical->time_ns);
        }
    }
    const struct option *best = NULL;
    for (size_t i = 0; i < options.count; i++) {
        const struct stretches *typical = options.items[i].typical;
        // Where a loop does not wait, the host's times say nothing about its cost.
        bool covers = (double)typical->length >= MIN_RELATIVE_COVERAGE * (double)most_length &&
                      (!waits(options.items[i]) ||
                       (double)typical->time_ns >= MIN_RELATIVE_COVERAGE * (double)most_time_ns);
        if (covers && (!best || is_better(options.items[i], *best))) {
            best = &options.items[i];
        }
    }
    struct gpui_period period = best ? period_of(*best) : (struct gpui_period){0};
    if (best ? !is_whole_step(*best) : wanted && wanted->varies) {
        struct gpui_period varying = varying_period(search);
        period = varying.marker.signature ? varying : period;
    }
    free(options.items);
    return period;
}

static struct gpui_period search_among(const struct gpui_profile *profile, bool busiest_thread,
                                       const struct gpui_marker *wanted) {
    struct search search = scan(profile, busiest_thread, wanted);
    struct gpui_period period = choose(&search, wanted);
    GPUI_MAP_FREE(search.candidates);
    return period;
}

struct gpui_period gpui_mean_period(const struct gpui_profile *profile,
                                    const struct gpui_marker *wanted) {
    struct search search = scan(profile, wanted->busiest_thread, wanted);
    const struct candidate *found =
        GPUI_MAP_FIND(search.candidates, wanted->signature, wanted->gap, wanted->content);
    struct gpui_period period =
        found && found->all.count ? period_of(option_of(found, false)) : (struct gpui_period){0};
    GPUI_MAP_FREE(search.candidates);
    return period;
}

// Two threads that each launch and wait about as much are each a loop of their own.
static bool has_parallel_loops(const struct gpui_profile *profile) {
    const struct gpui_thread *threads = profile->threads.items;
    return profile->threads.count > 1 && threads[1].submissions * 2 > threads[0].submissions &&
           threads[0].waits * 2 > threads[1].waits && threads[1].waits * 2 > threads[0].waits;
}

struct gpui_period gpui_period_of_loop(const struct gpui_profile *profile,
                                       const struct gpui_marker *wanted) {
    if (wanted) {
        return search_among(profile, wanted->busiest_thread, wanted);
    }
    if (has_parallel_loops(profile)) {
        struct gpui_period own = search_among(profile, true, NULL);
        if (own.marker.signature && own.waits) {
            return own;
        }
    }
    // Threads that share a step show it together; independent ones blur each other's.
    struct gpui_period period = search_among(profile, false, NULL);
    bool several_submit = profile->threads.count > 1 && profile->threads.items[1].submissions;
    return period.marker.signature || !several_submit ? period : search_among(profile, true, NULL);
}

struct gpui_period gpui_find_period(const struct gpui_profile *profile,
                                    const struct gpui_marker *wanted) {
    if (!wanted || wanted->context_calls) {
        struct gpui_period requests = gpui_request_period(profile, wanted);
        if (wanted || requests.marker.signature) {
            return requests;
        }
    }
    return gpui_has_summaries(profile->process) ? gpui_counted_period(profile, wanted)
                                                : gpui_period_of_loop(profile, wanted);
}
