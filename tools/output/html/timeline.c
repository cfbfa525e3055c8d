// Fits every process's events into the timeline's share of the page. One pass sums them into bins,
// keeps the long ones, and finds the stretch around each detail point that there is room for. A
// second reads just those stretches.
#include "tools/output/html/tracks.h"

enum {
    MAX_PROCESSES = 128,
    // A page of a few processes need not be as large as it may be.
    MAX_PROCESS_BYTES = 2400 * 1000,
    MAX_DETAIL_POINTS = 12, // of one process
    // An uninvolved process gets a second detail point of others only while each can have this many
    // events.
    LEAST_POINT_EVENTS = 2000,
    MAX_BINS = GPUI_LARGE_BOUND(4096),
    MIN_BINS = 64,
    // What a process's room is divided by. A quarter of it goes to bins, of which a usual process
    // has 16 rows, and the rest to events.
    BYTES_A_BIN = 4 * 16,
    BYTES_AN_EVENT = 24,
    // An event that is as long as this many bins is kept wherever it is.
    LONG_EVENT_BINS = 4,
    LONG_EVENT_PART = 5, // they may take a fifth of the events' room
};

struct excerpt {
    uint64_t centre_ns;
    struct gpui_interval kept; // every event that overlaps it
    uint64_t events_before;    // the centre
};

struct scan {
    struct gpui_tracks tracks;
    struct gpui_string_table *strings;
    struct excerpt excerpts[MAX_DETAIL_POINTS];
    size_t excerpt_count;
    size_t reached; // the excerpts whose centre has passed, and those that have ended
    size_t ended;
    uint64_t room;    // in events
    uint64_t half;    // of an excerpt, in events
    uint64_t *starts; // of the last `half` events
    uint64_t events;  // so far
    uint64_t long_events_until_ns;
};

static uint64_t events_of(const struct gpui_process *process) {
    uint64_t count = 0;
    for (unsigned kind = 0; kind < GPUI_EVENT_KINDS; kind++) {
        count += gpui_kind_in(kind, GPUI_TRACKED_KINDS) ? process->counts[kind] : 0;
    }
    return count;
}

static int by_importance_falling(const void *left, const void *right) {
    const struct gpui_detail_point *a = left;
    const struct gpui_detail_point *b = right;
    int order = GPUI_ORDER(b->importance, a->importance);
    return order ? order : GPUI_ORDER(a->time_ns, b->time_ns);
}

static int by_centre(const void *left, const void *right) {
    return GPUI_ORDER(((const struct excerpt *)left)->centre_ns,
                      ((const struct excerpt *)right)->centre_ns);
}

// Its own detail points come first, then those for which it is blamed, then the costliest of the
// rest.
static void choose_detail_points(struct scan *scan, const struct gpui_page *page) {
    const struct gpui_process *process = scan->tracks.process;
    for (int round = 0; round < 3; round++) {
        size_t most = round < 2
                          ? MAX_DETAIL_POINTS
                          : gpui_min(MAX_DETAIL_POINTS, gpui_max(scan->excerpt_count + 1,
                                                                 scan->room / LEAST_POINT_EVENTS));
        for (size_t i = 0; i < page->detail_points.count && scan->excerpt_count < most; i++) {
            const struct gpui_detail_point *point = &page->detail_points.items[i];
            int priority = point->process == process ? 0 : 2 - (point->culprit == process);
            uint64_t time_ns = point->time_ns + (uint64_t)point->process->wall_offset_ns -
                               (uint64_t)process->wall_offset_ns;
            if (priority == round && time_ns >= gpui_process_shown_from_ns(process) &&
                time_ns <= process->end_ns) {
                scan->excerpts[scan->excerpt_count++].centre_ns = time_ns;
            }
        }
    }
    if (!scan->excerpt_count) {
        scan->excerpts[scan->excerpt_count++].centre_ns =
            gpui_process_shown_from_ns(process) / 2 + process->end_ns / 2;
    }
    qsort(scan->excerpts, scan->excerpt_count, sizeof *scan->excerpts, by_centre);
}

static void begin_excerpts(struct scan *scan, uint64_t now_ns) {
    for (; scan->reached < scan->excerpt_count && scan->excerpts[scan->reached].centre_ns <= now_ns;
         scan->reached++) {
        struct excerpt *excerpt = &scan->excerpts[scan->reached];
        uint64_t oldest = scan->events % scan->half;
        excerpt->kept = (struct gpui_interval){scan->events > scan->half ? scan->starts[oldest] : 0,
                                               UINT64_MAX};
        excerpt->events_before = scan->events;
    }
}

static void count_event(struct scan *scan, uint64_t start_ns) {
    begin_excerpts(scan, start_ns);
    for (; scan->ended < scan->reached &&
           scan->events - scan->excerpts[scan->ended].events_before >= scan->half;
         scan->ended++) {
        scan->excerpts[scan->ended].kept.end_ns = start_ns;
    }
    scan->starts[scan->events++ % scan->half] = start_ns;
}

static bool is_long_event(const struct scan *scan, const struct gpui_event *event) {
    return event->kind != GPUI_THREAD_SAMPLE &&
           event->fields.span.duration_ns / LONG_EVENT_BINS >= scan->tracks.bin_ns &&
           event->fields.span.start_ns < scan->long_events_until_ns;
}

static void read_whole(struct scan *scan) {
    struct gpui_tracks *tracks = &scan->tracks;
    struct gpui_cursor *cursor = gpui_cursor_open(tracks->process, GPUI_TRACKED_KINDS, 0);
    const struct gpui_event *event = gpui_cursor_next(cursor);
    tracks->start_ns =
        gpui_max(tracks->process->window.from_ns,
                 event ? event->fields.span.start_ns : tracks->process->header.anchor_ns);
    tracks->bin_ns = gpui_between(tracks->start_ns, tracks->process->end_ns) / tracks->bins + 1;
    for (uint64_t long_events = 0; event; event = gpui_cursor_next(cursor)) {
        struct gpui_track *track = gpui_track_of(tracks, event);
        if (!track) {
            continue;
        }
        gpui_track_fill(tracks, track, event);
        count_event(scan, event->fields.span.start_ns);
        if (is_long_event(scan, event) && long_events++ < scan->room / LONG_EVENT_PART) {
            gpui_track_keep(tracks, track, event, scan->strings);
        } else if (is_long_event(scan, event)) {
            scan->long_events_until_ns = event->fields.span.start_ns;
        }
    }
    gpui_cursor_close(cursor);
    begin_excerpts(scan, UINT64_MAX);
}

// Joins those that overlap, so that they follow each other.
static void join_excerpts(struct scan *scan) {
    size_t count = 0;
    for (size_t i = 0; i < scan->excerpt_count; i++) {
        struct gpui_interval kept = scan->excerpts[i].kept;
        if (count && kept.start_ns <= scan->excerpts[count - 1].kept.end_ns) {
            scan->excerpts[count - 1].kept.end_ns = kept.end_ns;
        } else {
            scan->excerpts[count++].kept = kept;
        }
    }
    scan->excerpt_count = count;
    if (scan->events <= scan->room) {
        scan->excerpts[0].kept = (struct gpui_interval){0, UINT64_MAX};
        scan->excerpt_count = 1;
    }
}

// What began before `read_until_ns` has been kept with an earlier excerpt, if at all.
static void read_excerpt(struct scan *scan, struct gpui_interval kept, uint64_t read_until_ns) {
    struct gpui_tracks *tracks = &scan->tracks;
    struct gpui_cursor *cursor =
        gpui_cursor_open(tracks->process, GPUI_TRACKED_KINDS, kept.start_ns);
    uint64_t count = 0;
    for (const struct gpui_event *event; count < 2 * scan->room &&
                                         (event = gpui_cursor_next(cursor)) &&
                                         event->fields.span.start_ns < kept.end_ns;) {
        struct gpui_track *track = gpui_track_of(tracks, event);
        if (track && event->fields.span.start_ns >= read_until_ns && !is_long_event(scan, event)) {
            gpui_track_keep(tracks, track, event, scan->strings);
            count++;
        }
    }
    gpui_cursor_close(cursor);
}

static void write_process(struct gpui_page *page, struct gpui_process *process, size_t bytes) {
    struct gpui_json *json = &page->timeline->json;
    size_t most_bytes = gpui_json_buffer_bytes(page->timeline) + bytes;
    struct scan scan = {
        .tracks = {.process = process,
                   .bins = gpui_max(MIN_BINS, gpui_min(bytes / BYTES_A_BIN, MAX_BINS))},
        .strings = &page->strings,
        .room = bytes / BYTES_AN_EVENT,
        .long_events_until_ns = UINT64_MAX};
    choose_detail_points(&scan, page);
    scan.half = 1 + (scan.room - scan.room / LONG_EVENT_PART) / scan.excerpt_count / 2;
    scan.starts = gpui_allocate(scan.half, sizeof *scan.starts);
    read_whole(&scan);
    free(scan.starts);
    join_excerpts(&scan);
    struct gpui_interval span = {scan.tracks.start_ns,
                                 scan.tracks.start_ns + scan.tracks.bins * scan.tracks.bin_ns};
    gpui_json_open(json, NULL, '{');
    gpui_page_name_process(json, process);
    gpui_json_count(json, "event_count", scan.events);
    gpui_json_count(json, "bin_ns", scan.tracks.bin_ns);
    gpui_json_open(json, "span", '[');
    gpui_json_packed(json, 0, gpui_page_time(page, process, span.start_ns));
    gpui_json_packed(json, 1, gpui_page_time(page, process, span.end_ns));
    gpui_json_close(json, ']');
    gpui_json_open(json, "excerpts", '[');
    for (size_t i = 0; i < scan.excerpt_count; i++) {
        struct gpui_interval kept = scan.excerpts[i].kept;
        read_excerpt(&scan, kept, i ? scan.excerpts[i - 1].kept.end_ns : 0);
        gpui_json_packed(json, 2 * i,
                         gpui_page_time(page, process, gpui_max(kept.start_ns, span.start_ns)));
        gpui_json_packed(json, 2 * i + 1,
                         gpui_page_time(page, process, gpui_min(kept.end_ns, span.end_ns)));
    }
    gpui_json_close(json, ']');
    gpui_tracks_write(&scan.tracks, page, most_bytes);
    gpui_json_close(json, '}');
}

// False if there is no room for it.
static bool add_shown(gpui_processes *shown, struct gpui_page *page,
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

static bool is_named(const struct gpui_page *page, const struct gpui_process *process) {
    bool found = false;
    for (size_t i = 0; i < page->named.count; i++) {
        found |= page->named.items[i] == process;
    }
    return found;
}

static int by_events(const void *left, const void *right) {
    const struct gpui_process *a = *(struct gpui_process *const *)left;
    const struct gpui_process *b = *(struct gpui_process *const *)right;
    int order = GPUI_ORDER(events_of(a), events_of(b));
    return order ? order : gpui_identity_order(a, b);
}

void gpui_page_write_timeline(struct gpui_page *page) {
    gpui_processes shown = {0};
    GPUI_SORT(page->detail_points, by_importance_falling);
    for (size_t i = 0; i < page->detail_points.count; i++) {
        add_shown(&shown, page, page->detail_points.items[i].process);
        add_shown(&shown, page, page->detail_points.items[i].culprit);
    }
    for (size_t i = 0; i < page->run->count; i++) {
        const struct gpui_process *process = page->run->items[i];
        if (!process->hidden && !gpui_is_host_recording(process) &&
            (gpui_gave_work(process) || is_named(page, process))) {
            page->processes_left_out += !add_shown(&shown, page, process);
        }
    }
    // The smallest first, so that what they do not need goes to the others.
    GPUI_SORT(shown, by_events);
    for (size_t i = 0; i < shown.count; i++) {
        size_t left = gpui_between(gpui_json_buffer_bytes(page->answers) +
                                       gpui_json_buffer_bytes(page->timeline),
                                   GPUI_CONTENT_BYTES);
        write_process(page, shown.items[i], gpui_min(left / (shown.count - i), MAX_PROCESS_BYTES));
    }
    free((void *)shown.items);
}
