// The forms of --from and --to, across midnight and changes of the clocks.
#include <time.h>

#include "common/system/clock.h"
#include "tests/unit/support/unit.h"
#include "tools/trace/moment.h"

#define BERLIN "CET-1CEST,M3.5.0,M10.5.0/3"

enum {
    HOUR = 3600,
    DAY = 86400,
};

// Midnight in UTC.
#define MARCH_1 INT64_C(1772323200)
#define MARCH_29 (MARCH_1 + 28L * DAY)    // summer time begins at 01:00 UTC
#define OCTOBER_25 (MARCH_1 + 238L * DAY) // and ends

static const struct {
    const char *zone;
    int64_t start; // of the run; all else is in seconds after it
    int64_t length;
    const char *from;
    const char *to;
    double from_seconds;
    double to_seconds;
} cases[] = {
    {"UTC0", MARCH_1, HOUR, "2.5", "1e3", 2.5, 1000},
    {"UTC0", MARCH_1, HOUR, " 90s ", "5m", 90, 300},
    {"UTC0", MARCH_1, HOUR, "250ms", "1H30M", 0.25, 5400},
    {"UTC0", MARCH_1, HOUR, "2 min", "1d", 120, DAY},
    {"UTC0", MARCH_1, HOUR, "-10m", "-30", 3000, 3570},
    {"UTC0", MARCH_1, HOUR, "0:11", "00:12:05.5", 660, 725.5},
    {"UTC0", MARCH_1, HOUR, "23:59", "1:30", -60, 5400},
    {"UTC0", MARCH_1 - HOUR, 7200, "23:50", "00:10", 3000, 4200},
    {"UTC0", MARCH_1 - HOUR, 7200, NULL, "00:10", 0, 4200},
    {"UTC0", MARCH_1, HOUR, "00:20", "00:10", 1200, 600},
    {"UTC0", MARCH_1, 2L * DAY + HOUR, "23:50", "00:10", 2 * DAY - 600, 2 * DAY + 600},
    {"UTC0", MARCH_1, 3L * DAY, "2026-03-01 12:00", "13:00", 12 * HOUR, 13 * HOUR},
    {BERLIN, MARCH_1, HOUR, "01:11", "00:12Z", 660, 720},
    {BERLIN, MARCH_1, HOUR, "2026-03-01T01:11", "2026-03-01T00:12:00z", 660, 720},
    {BERLIN, MARCH_1, HOUR, "2026-02-28T19:11:00,25-05:00", "20260301T054200+0530", 660.25, 720},
    {BERLIN, MARCH_1, HOUR, "2026-03-01 01:11:00 +0100", "2026-03-02", 660, 23 * HOUR},
    {"NZST-12", MARCH_1, HOUR, "12:11", "2026-03-01 00:12 UTC", 660, 720},
    {BERLIN, MARCH_29, 7200, "01:30", "03:30", 1800, 5400},
    {BERLIN, MARCH_29, 7200, "2026-03-29T02:30", NULL, 5400, 0},
    {BERLIN, OCTOBER_25, HOUR, "02:30", NULL, 1800, 0},
    {BERLIN, OCTOBER_25 + HOUR, HOUR, "2026-10-25T02:30", NULL, 1800, 0},
};

static struct gpui_moment parsed(const char *text) {
    struct gpui_moment moment = text ? gpui_parse_moment(text) : (struct gpui_moment){0};
    if (text && !moment.kind) {
        fail_msg("%s is refused", text);
    }
    return moment;
}

static void expect_at(uint64_t wall_ns, uint64_t start_ns, double seconds, const char *text) {
    double found = (double)(int64_t)(wall_ns - start_ns) / GPUI_SECOND;
    if (found < seconds - 1e-6 || found > seconds + 1e-6) {
        fail_msg("%s is at %f, not %f", text, found, seconds);
    }
}

TEST(each_form_of_a_moment_finds_its_place) {
    for (size_t i = 0; i < GPUI_COUNT_OF(cases); i++) {
        setenv("TZ", cases[i].zone, 1);
        struct gpui_moment from = parsed(cases[i].from);
        struct gpui_moment to = parsed(cases[i].to);
        uint64_t start_ns = (uint64_t)cases[i].start * GPUI_SECOND;
        struct gpui_wall_span run = {start_ns, start_ns + (uint64_t)cases[i].length * GPUI_SECOND};
        struct gpui_wall_span span = gpui_place_moments(&from, &to, run);
        unsetenv("TZ");
        expect_at(span.from_ns, start_ns, cases[i].from_seconds, cases[i].from);
        if (to.kind) {
            expect_at(span.to_ns, start_ns, cases[i].to_seconds, cases[i].to);
        } else {
            assert_true(span.to_ns == UINT64_MAX);
        }
    }
}

TEST(what_is_no_moment_is_refused) {
    static const char *const texts[] = {
        "soon",
        "5x",
        "5m3",
        "m",
        "-",
        "--5",
        "5m-3s",
        "nan",
        "1,5",
        "25:00",
        "17:61",
        "17:",
        ":11",
        "17:11pm",
        "17:11.5",
        "17:11:99",
        "17:11+",
        "-17:11",
        "2026-02-30",
        "2026-13-01",
        "26-03-01",
        "2026-03-01T",
        "2026-03-01x",
        "2026-03-01T17",
        "2026-03-01T17:11 CET",
        "9999-01-01",
        " ",
    };
    for (size_t i = 0; i < GPUI_COUNT_OF(texts); i++) {
        if (gpui_parse_moment(texts[i]).kind) {
            fail_msg("%s is taken", texts[i]);
        }
    }
}
