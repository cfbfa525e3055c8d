// Fits every process's events into the timeline's share of the page. One pass sums them into bins,
// keeps the long ones, and finds the stretch around each moment that there is room for. A second
// reads just those stretches.
#include "tools/output/html/tracks.h"

enum {
    MAX_PROCESSES = 128,
    // A page of a few processes need not be as large as it may be.
    MAX_PROCESS_BYTES = 2400 * 1000,
    MAX_MOMENTS = 12, // of one process
    // A bystander takes on a second moment of others only while each can have this many events.
    LEAST_MOMENT_EVENTS = 2000,
    MAX_BINS = GPUI_LARGE_BOUND(4096),
    MIN_BINS = 64,
    // What a process's room is divided by. A quarter of it goes to bins, of which a usual process
    // has 16 rows, and the rest to events.
    BYTES_A_BIN = 4 * 16,
    BYTES_AN_EVENT = 24,
    // An event that is as long as this many bins is kept wherever it is.
    LANDMARK_BINS = 4,
    LANDMARK_PART = 5, // they may take a fifth of the events' room
};

struct excerpt {
    uint64_t centre_ns;
    struct gpui_interval kept; // every event that overlaps it
    uint64_t events_before;    // the centre
};

struct survey {
    struct gpui_tracks tracks;
    struct gpui_glossary *glossary;
    struct excerpt excerpts[MAX_MOMENTS];
    size_t excerpt_count;
    size_t reached; // the excerpts whose centre has passed, and those that have ended
    size_t ended;
    uint64_t room;    // in events
    uint64_t half;    // of an excerpt, in events
    uint64_t *starts; // of the last `half` events
    uint64_t events;  // so far
    uint64_t landmarks_until_ns;
};

static uint64_t events_of(const struct gpui_process *process) {
    uint64_t count = 0;
    for (unsigned kind = 0; kind < GPUI_EVENT_KINDS; kind++) {
        count += gpui_kind_in(kind, GPUI_TRACKED_KINDS) ? process->counts[kind] : 0;
    }
    return count;
}

static int by_importance_falling(const void *left, const void *right) {
    const struct gpui_moment *a = left;
    const struct gpui_moment *b = right;
    int order = GPUI_ORDER(b->importance, a->importance);
    return order ? order : GPUI_ORDER(a->time_ns, b->time_ns);
}

static int by_centre(const void *left, const void *right) {
    return GPUI_ORDER(((const struct excerpt *)left)->centre_ns,
                      ((const struct excerpt *)right)->centre_ns);
}

// Its own moments come first, then those for which it is blamed, then the costliest of the rest.
static void choose_moments(struct survey *survey, const struct gpui_page *page) {
    const struct gpui_process *process = survey->tracks.process;
    for (int round = 0; round < 3; round++) {
        size_t most = round < 2
                          ? MAX_MOMENTS
                          : gpui_min(MAX_MOMENTS, gpui_max(survey->excerpt_count + 1,
                                                           survey->room / LEAST_MOMENT_EVENTS));
        for (size_t i = 0; i < page->moments.count && survey->excerpt_count < most; i++) {
            const struct gpui_moment *moment = &page->moments.items[i];
            int claim = moment->process == process ? 0 : 2 - (moment->culprit == process);
            uint64_t time_ns = moment->time_ns + (uint64_t)moment->process->wall_offset_ns -
                               (uint64_t)process->wall_offset_ns;
            if (claim == round && time_ns >= gpui_process_shown_from_ns(process) &&
                time_ns <= process->end_ns) {
                survey->excerpts[survey->excerpt_count++].centre_ns = time_ns;
            }
        }
    }
    if (!survey->excerpt_count) {
        survey->excerpts[survey->excerpt_count++].centre_ns =
            gpui_process_shown_from_ns(process) / 2 + process->end_ns / 2;
    }
    qsort(survey->excerpts, survey->excerpt_count, sizeof *survey->excerpts, by_centre);
}

static void begin_excerpts(struct survey *survey, uint64_t now_ns) {
    for (; survey->reached < survey->excerpt_count &&
           survey->excerpts[survey->reached].centre_ns <= now_ns;
         survey->reached++) {
        struct excerpt *excerpt = &survey->excerpts[survey->reached];
        uint64_t oldest = survey->events % survey->half;
        excerpt->kept = (struct gpui_interval){
            survey->events > survey->half ? survey->starts[oldest] : 0, UINT64_MAX};
        excerpt->events_before = survey->events;
    }
}

static void count_event(struct survey *survey, uint64_t start_ns) {
    begin_excerpts(survey, start_ns);
    for (; survey->ended < survey->reached &&
           survey->events - survey->excerpts[survey->ended].events_before >= survey->half;
         survey->ended++) {
        survey->excerpts[survey->ended].kept.end_ns = start_ns;
    }
    survey->starts[survey->events++ % survey->half] = start_ns;
}

static bool is_landmark(const struct survey *survey, const struct gpui_event *event) {
    return event->kind != GPUI_THREAD_SAMPLE &&
           event->fields.span.duration_ns / LANDMARK_BINS >= survey->tracks.bin_ns &&
           event->fields.span.start_ns < survey->landmarks_until_ns;
}

static void read_whole(struct survey *survey) {
    struct gpui_tracks *tracks = &survey->tracks;
    struct gpui_cursor *cursor = gpui_cursor_open(tracks->process, GPUI_TRACKED_KINDS, 0);
    const struct gpui_event *event = gpui_cursor_next(cursor);
    tracks->start_ns =
        gpui_max(tracks->process->window.from_ns,
                 event ? event->fields.span.start_ns : tracks->process->header.anchor_ns);
    tracks->bin_ns = gpui_between(tracks->start_ns, tracks->process->end_ns) / tracks->bins + 1;
    for (uint64_t landmarks = 0; event; event = gpui_cursor_next(cursor)) {
        struct gpui_track *track = gpui_track_of(tracks, event);
        if (!track) {
            continue;
        }
        gpui_track_fill(tracks, track, event);
        count_event(survey, event->fields.span.start_ns);
        if (is_landmark(survey, event) && landmarks++ < survey->room / LANDMARK_PART) {
            gpui_track_keep(tracks, track, event, survey->glossary);
        } else if (is_landmark(survey, event)) {
            survey->landmarks_until_ns = event->fields.span.start_ns;
        }
    }
    gpui_cursor_close(cursor);
    begin_excerpts(survey, UINT64_MAX);
}

// Joins those that overlap, so that they follow each other.
static void join_excerpts(struct survey *survey) {
    size_t count = 0;
    for (size_t i = 0; i < survey->excerpt_count; i++) {
        struct gpui_interval kept = survey->excerpts[i].kept;
        if (count && kept.start_ns <= survey->excerpts[count - 1].kept.end_ns) {
            survey->excerpts[count - 1].kept.end_ns = kept.end_ns;
        } else {
            survey->excerpts[count++].kept = kept;
        }
    }
    survey->excerpt_count = count;
    if (survey->events <= survey->room) {
        survey->excerpts[0].kept = (struct gpui_interval){0, UINT64_MAX};
        survey->excerpt_count = 1;
    }
}

// What began before `read_until_ns` has been kept with an earlier excerpt, if at all.
static void read_excerpt(struct survey *survey, struct gpui_interval kept, uint64_t read_until_ns) {
    struct gpui_tracks *tracks = &survey->tracks;
    struct gpui_cursor *cursor =
        gpui_cursor_open(tracks->process, GPUI_TRACKED_KINDS, kept.start_ns);
    uint64_t count = 0;
    for (const struct gpui_event *event; count < 2 * survey->room &&
                                         (event = gpui_cursor_next(cursor)) &&
                                         event->fields.span.start_ns < kept.end_ns;) {
        struct gpui_track *track = gpui_track_of(tracks, event);
        if (track && event->fields.span.start_ns >= read_until_ns && !is_landmark(survey, event)) {
            gpui_track_keep(tracks, track, event, survey->glossary);
            count++;
        }
    }
    gpui_cursor_close(cursor);
}

static void write_process(struct gpui_page *page, struct gpui_process *process, size_t bytes) {
    struct gpui_json *json = &page->timeline->json;
    size_t most_bytes = gpui_sheet_bytes(page->timeline) + bytes;
    struct survey survey = {
        .tracks = {.process = process,
                   .bins = gpui_max(MIN_BINS, gpui_min(bytes / BYTES_A_BIN, MAX_BINS))},
        .glossary = &page->glossary,
        .room = bytes / BYTES_AN_EVENT,
        .landmarks_until_ns = UINT64_MAX};
    choose_moments(&survey, page);
    survey.half = 1 + (survey.room - survey.room / LANDMARK_PART) / survey.excerpt_count / 2;
    survey.starts = gpui_allocate(survey.half, sizeof *survey.starts);
    read_whole(&survey);
    free(survey.starts);
    join_excerpts(&survey);
    struct gpui_interval span = {
        survey.tracks.start_ns, survey.tracks.start_ns + survey.tracks.bins * survey.tracks.bin_ns};
    gpui_json_open(json, NULL, '{');
    gpui_page_name_process(json, process);
    gpui_json_count(json, "event_count", survey.events);
    gpui_json_count(json, "bin_ns", survey.tracks.bin_ns);
    gpui_json_open(json, "span", '[');
    gpui_json_packed(json, 0, gpui_page_time(page, process, span.start_ns));
    gpui_json_packed(json, 1, gpui_page_time(page, process, span.end_ns));
    gpui_json_close(json, ']');
    gpui_json_open(json, "excerpts", '[');
    for (size_t i = 0; i < survey.excerpt_count; i++) {
        struct gpui_interval kept = survey.excerpts[i].kept;
        read_excerpt(&survey, kept, i ? survey.excerpts[i - 1].kept.end_ns : 0);
        gpui_json_packed(json, 2 * i,
                         gpui_page_time(page, process, gpui_max(kept.start_ns, span.start_ns)));
        gpui_json_packed(json, 2 * i + 1,
                         gpui_page_time(page, process, gpui_min(kept.end_ns, span.end_ns)));
    }
    gpui_json_close(json, ']');
    gpui_tracks_write(&survey.tracks, page, most_bytes);
    gpui_json_close(json, '}');
}

// False if there is no room for it.
static bool enlist(gpui_processes *shown, struct gpui_page *page,
                   const struct gpui_process *wanted) {
    for (size_t i = 0; i < shown->count; i++) {
        if (shown->items[i] == wanted) {
            return true;
        }
    }
    for (size_t i = 0; wanted && shown->count < MAX_PROCESSES && i < page->run->count; i++) {
        if (page->run->items[i] == wanted) {
            *GPUI_APPEND(*shown) = page->run->items[i];
            return true;
        }
    }
    return false;
}

static int by_events(const void *left, const void *right) {
    const struct gpui_process *a = *(struct gpui_process *const *)left;
    const struct gpui_process *b = *(struct gpui_process *const *)right;
    int order = GPUI_ORDER(events_of(a), events_of(b));
    return order ? order : gpui_identity_order(a, b);
}

void gpui_page_write_timeline(struct gpui_page *page) {
    gpui_processes shown = {0};
    GPUI_SORT(page->moments, by_importance_falling);
    for (size_t i = 0; i < page->moments.count; i++) {
        enlist(&shown, page, page->moments.items[i].process);
        enlist(&shown, page, page->moments.items[i].culprit);
    }
    for (size_t i = 0; i < page->run->count; i++) {
        const struct gpui_process *process = page->run->items[i];
        if (!process->hidden && !gpui_is_host_recording(process)) {
            page->processes_left_out += !enlist(&shown, page, process);
        }
    }
    // The smallest first, so that what they do not need goes to the others.
    GPUI_SORT(shown, by_events);
    for (size_t i = 0; i < shown.count; i++) {
        size_t left = gpui_between(
            gpui_sheet_bytes(page->answers) + gpui_sheet_bytes(page->timeline), GPUI_CONTENT_BYTES);
        write_process(page, shown.items[i], gpui_min(left / (shown.count - i), MAX_PROCESS_BYTES));
    }
    free((void *)shown.items);
}
