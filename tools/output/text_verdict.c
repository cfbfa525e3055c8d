// report, as text: the verdict on one job, on one screen.
#include <inttypes.h>
#include <string.h>

#include "tools/output/outside.h"
#include "tools/output/sentences/site_words.h"
#include "tools/output/text_parts.h"
#include "tools/output/verdict_words.h"

// Of the lost time: a cause with this much is explained even if the screen is full.
#define LARGE_SHARE 0.1

enum {
    SCREEN_LINES = 22, // of 24, with the last line of the report and the prompt
    EPISODES_SHOWN = 3,
    CULPRITS_SHOWN = 3,
    FAILURES_SHOWN = 3,
    GPU_USERS_SHOWN = 3,
};

// Notes that tell of harm to the results, or that change what the verdict is worth.
static const char *const urgent_notes[] = {
    "unwaited-copy",  "open-call",    "damaged-trace",    "dropped-events", "step-not-found",
    "light-level",    "tracing-cost", "different-levels", "longer-steps",   "no-rights",
    "no-gpu-context", "no-nvml",      "stopped",          "gpu-memory",     "out-of-memory"};

// Notes that only say how the figures were taken.
static const char *const minor_notes[] = {"narrowed",     "no-step",    "steps-left-out",
                                          "untimed-work", "other-host", "outside"};

struct screen {
    const struct gpui_report_verdict *verdict;
    enum gpui_text_length length;
    size_t lines_left;
    bool is_crowded; // so a place in the program is said only if it is a line of source
    char *left_out;  // the names of what did not fit
};

static bool is_among(const char *name, const char *const *names, size_t count) {
    for (size_t i = 0; i < count; i++) {
        if (strcmp(name, names[i]) == 0) {
            return true;
        }
    }
    return false;
}

// Takes the text over, which may be NULL.
static void print_sentences(char *text) {
    if (text) {
        gpui_print_paragraph("%s", text);
    }
    free(text);
}

static void print_causes(const struct gpui_report_verdict *verdict, size_t most_culprits) {
    // From outside, a share is of the time watched.
    double whole_ns = gpui_sees_from_outside(&verdict->report->ledger) ? verdict->loss.time_ns
                                                                       : verdict->loss.lost_ns;
    gpui_print_causes_heading("lost");
    for (size_t i = 0; i < verdict->causes.count; i++) {
        const struct gpui_lost_to *cause = &verdict->causes.items[i];
        gpui_print_cause(cause->finding, cause->lost_ns, cause->lost_ns / whole_ns,
                         (struct gpui_culprit_list){cause->culprits.items, cause->culprits.count,
                                                    most_culprits});
    }
    gpui_print_unexplained(verdict->report->profile->process, verdict->unexplained_ns,
                           verdict->unexplained_ns / whole_ns, &verdict->unexplained_in);
}

static void print_episodes(const struct gpui_report_verdict *verdict, size_t most) {
    const struct gpui_report *report = verdict->report;
    size_t count = report->episodes.list.count;
    printf("\n  %13s  %6s  %s\n", "lost",
           gpui_is_outside(report->profile->process) ? "share" : "slower",
           "episodes, the costliest first");
    for (size_t i = 0; i < count && i < most; i++) {
        const struct gpui_episode *episode = &report->episodes.list.items[i];
        const gpui_findings *findings = &episode->assessment.findings;
        printf("  %13s  %6s  %s, %s\n", gpui_time_phrase(episode->loss.lost_ns).text,
               gpui_slowdown_phrase(verdict, &episode->loss).text,
               gpui_episode_phrase(verdict, episode).text,
               findings->count ? gpui_cause_name(findings->items) : "unexplained");
    }
    if (count > most) {
        printf("%25sand %zu more\n", "", count - most);
    }
}

// What stands above the explanations.
static void print_head(const struct gpui_report_verdict *verdict, enum gpui_text_length length) {
    char *sentence = gpui_verdict_sentence(verdict);
    // One that needs two lines breaks at its last clause, and not between a figure and its unit.
    char *clause = strstr(sentence, " and lost ");
    if (clause && gpui_columns_of(sentence, strlen(sentence)) > GPUI_COLUMNS &&
        gpui_columns_of(sentence, (size_t)(clause - sentence)) <= GPUI_COLUMNS) {
        *clause++ = '\0';
    } else {
        clause = NULL;
    }
    gpui_print_stressed(gpui_verdict_colour(verdict), GPUI_ALL_WORDS, "%s", sentence);
    if (clause) {
        gpui_print_stressed(gpui_verdict_colour(verdict), GPUI_ALL_WORDS, "%s", clause);
    }
    free(sentence);
    if (length != GPUI_ONE_LINE) {
        print_sentences(gpui_verdict_figures(verdict));
    }
    if (verdict->is_slowed) {
        print_causes(verdict, length == GPUI_IN_FULL ? GPUI_MAX_CULPRITS_SHOWN : CULPRITS_SHOWN);
    }
}

// Prints what is held, if it must be there or there is room for it.
static void offer(struct screen *screen, struct gpui_held_text *held, const char *name, bool must) {
    char *text = gpui_release_text(held);
    size_t lines = gpui_count_lines(text);
    if (must || screen->length == GPUI_IN_FULL ||
        (screen->length == GPUI_ONE_SCREEN && lines <= screen->lines_left)) {
        fputs(text, stdout);
        screen->lines_left = gpui_between(lines, screen->lines_left);
    } else if (!screen->left_out || !strstr(screen->left_out, name)) {
        char *before = screen->left_out;
        screen->left_out = gpui_format("%s%s%s", before ? before : "", before ? ", " : "", name);
        free(before);
    }
    free(text);
}

static void offer_finding(struct screen *screen, const struct gpui_finding *finding,
                          const char *title, bool must) {
    struct gpui_held_text *held = gpui_hold_text();
    struct gpui_finding shown = *finding;
    if (screen->is_crowded && !gpui_has_line(finding->ledger->profile->process, &shown.sites)) {
        shown.sites.count = 0;
    }
    struct gpui_explanation words = gpui_explain(&shown);
    gpui_print_explanation(title, &words);
    gpui_explanation_free(&words);
    offer(screen, held, gpui_cause_name(finding), must);
}

static void offer_findings(struct screen *screen) {
    const struct gpui_report_verdict *verdict = screen->verdict;
    const struct gpui_report *report = verdict->report;
    const struct gpui_finding *death = gpui_find_death(&report->notes);
    if (death) {
        offer_finding(screen, death, gpui_cause_name(death), true);
    }
    for (size_t i = 0; i < verdict->causes.count; i++) {
        const struct gpui_lost_to *cause = &verdict->causes.items[i];
        offer_finding(screen, cause->finding, gpui_cause_name(cause->finding),
                      !i || cause->lost_ns >= LARGE_SHARE * verdict->loss.lost_ns);
    }
    for (size_t i = 0; i < report->findings.count; i++) {
        const struct gpui_finding *finding = &report->findings.items[i];
        if (gpui_is_further_cost(verdict, finding)) {
            char *title = gpui_format("%s, %s a %s (%.0f%%)", gpui_cause_name(finding),
                                      gpui_time_phrase(finding->ns_per_step).text,
                                      gpui_unit_name(&report->ledger), 100 * finding->share);
            offer_finding(screen, finding, title,
                          (!i && !verdict->is_slowed) || finding->share >= LARGE_SHARE);
            free(title);
        }
    }
}

// They must be there if the verdict's sentence does not say when they were.
static void offer_episodes(struct screen *screen) {
    const struct gpui_report_verdict *verdict = screen->verdict;
    if (verdict->report->episodes.list.count > 1) {
        struct gpui_held_text *held = gpui_hold_text();
        print_episodes(verdict, screen->length == GPUI_IN_FULL ? GPUI_TABLE_ROWS : EPISODES_SHOWN);
        offer(screen, held, "episodes", !verdict->is_whole);
    }
}

static void offer_tail(struct screen *screen) {
    const struct gpui_report *report = screen->verdict->report;
    for (size_t i = 0; i < report->tail.findings.count; i++) {
        const struct gpui_finding *finding = &report->tail.findings.items[i];
        if (gpui_is_further_cost(screen->verdict, finding) &&
            !gpui_find_cause(&report->findings, finding->cause)) {
            char *title = gpui_format("%s, in its slowest requests", gpui_cause_name(finding));
            offer_finding(screen, finding, title, !i);
            free(title);
        }
    }
}

static void offer_notes(struct screen *screen, bool urgent) {
    const gpui_explanations *notes = &screen->verdict->notes;
    for (size_t i = 0; i < notes->count; i++) {
        const char *name = notes->items[i].name;
        bool is_wanted = screen->length == GPUI_IN_FULL ||
                         !(is_among(name, minor_notes, GPUI_COUNT_OF(minor_notes)) ||
                           gpui_is_implied(screen->verdict, &notes->items[i]));
        const struct gpui_finding *death = gpui_find_death(&screen->verdict->report->notes);
        is_wanted &= !death || strcmp(name, gpui_cause_name(death)) != 0;
        if (is_wanted && urgent == is_among(name, urgent_notes, GPUI_COUNT_OF(urgent_notes))) {
            struct gpui_held_text *held = gpui_hold_text();
            gpui_print_note(&notes->items[i]);
            offer(screen, held, name, urgent);
        }
    }
}

// Of the sites that read the same as this one, where no stack is shown; 0 unless it is the first.
static uint64_t count_alike_failures(const gpui_call_sites *sites, size_t at) {
    const struct gpui_call_site *site = &sites->items[at];
    uint64_t calls = 0;
    for (size_t i = 0; i < sites->count; i++) {
        const struct gpui_call_site *other = &sites->items[i];
        if (other->api == site->api && other->device == site->device &&
            other->result == site->result) {
            if (i < at) {
                return 0;
            }
            calls += other->calls;
        }
    }
    return calls;
}

// Libraries try calls that may fail, so only those that run work, or move or hold data, are said.
static void offer_failures(struct screen *screen) {
    const gpui_call_sites *sites = &screen->verdict->sites.failed;
    struct gpui_held_text *held = gpui_hold_text();
    size_t count = 0;
    for (size_t i = 0; i < sites->count; i++) {
        const struct gpui_call_site *site = &sites->items[i];
        uint64_t calls = count_alike_failures(sites, i);
        if (calls && gpui_op_kind(site->api->op) != GPUI_CALL_OTHER && count++ < FAILURES_SHOWN) {
            fputs(count == 1 ? "\n" : "", stdout);
            gpui_print_paragraph("%" PRIu64 " call%s failed: %s.", calls, calls > 1 ? "s" : "",
                                 gpui_failure_phrase(site).text);
        }
    }
    if (count > FAILURES_SHOWN) {
        printf("Calls failed in %zu more place%s.\n", count - FAILURES_SHOWN,
               count > FAILURES_SHOWN + 1 ? "s" : "");
    }
    offer(screen, held, "", true);
}

static void offer_resources(struct screen *screen) {
    const struct gpui_ledger *ledger = &screen->verdict->report->ledger;
    if (gpui_sees_from_outside(ledger) && screen->length != GPUI_ONE_LINE) {
        struct gpui_held_text *held = gpui_hold_text();
        gpui_print_resources(ledger, screen->length == GPUI_IN_FULL ? SIZE_MAX : GPU_USERS_SHOWN);
        offer(screen, held, "", true);
    }
}

// Where it is plain who took the time, other notes only distract.
static bool is_settled(const struct gpui_report_verdict *verdict) {
    return verdict->causes.count && verdict->causes.items[0].culprits.count &&
           verdict->unexplained_ns < LARGE_SHARE * verdict->loss.lost_ns;
}

static char *lay_out(const struct gpui_report_verdict *verdict, enum gpui_text_length length,
                     bool is_crowded) {
    struct gpui_held_text *all = gpui_hold_text();
    struct gpui_held_text *held = gpui_hold_text();
    char *basis = length == GPUI_ONE_LINE ? NULL : gpui_verdict_basis(verdict);
    fputs(basis ? "\n" : "", stdout);
    print_sentences(basis);
    char *foot = gpui_release_text(held);
    // One line is kept for the names of what does not fit.
    struct screen screen = {verdict, length, gpui_between(gpui_count_lines(foot) + 1, SCREEN_LINES),
                            is_crowded, NULL};
    held = gpui_hold_text();
    print_head(verdict, length);
    offer(&screen, held, "", true);
    offer_findings(&screen);
    offer_tail(&screen);
    offer_episodes(&screen);
    offer_failures(&screen);
    offer_resources(&screen);
    offer_notes(&screen, true);
    screen.lines_left = is_settled(verdict) ? 0 : screen.lines_left;
    offer_notes(&screen, false);
    fputs(foot, stdout);
    if (screen.left_out && length != GPUI_ONE_LINE) {
        gpui_print_paragraph("Also seen, and in `--details`: %s.", screen.left_out);
    }
    free(screen.left_out);
    free(foot);
    return gpui_release_text(all);
}

void gpui_text_verdict(const struct gpui_report_verdict *verdict, enum gpui_text_length length) {
    char *text = lay_out(verdict, length, false);
    if (length == GPUI_ONE_SCREEN && gpui_count_lines(text) > SCREEN_LINES) {
        free(text);
        text = lay_out(verdict, length, true);
    }
    fputs(text, stdout);
    free(text);
}
