#include "tools/output/verdict_words.h"

#include <math.h>
#include <string.h>
#include <time.h>

#include "common/system/clock.h"
#include "tools/output/outside.h"
#include "tools/output/sentences/memory_words.h"
#include "tools/output/sentences/note.h"
#include "tools/output/text_parts.h"
#include "tools/output/verdict.h"

// Where the steps' own ratio is further than this from the verdict's, it is given too.
#define SAME_RATIO_SHARE 0.03

// A rank is called late if the others wait for it this much of a step; some rank is always last.
#define MIN_LATE_SHARE 0.05

// Others who keep more cores busy than this may use up the memory's bandwidth.
#define MIN_NOTABLE_LOAD 2.0

enum {
    // A sentence takes a second line before its name gets shorter than this, or is cut.
    MIN_NAME_COLUMNS = 20,
    RANK_COLUMNS = 16, // more, where the rank stands beside the pid
    TAIL_CAUSES = 2,
};

static int decimals_of(double ratio) {
    return (ratio < 1.995) + (ratio < 9.95);
}

static double percent_of(const struct gpui_loss *loss, double lost_ns) {
    return 100 * fmin(1, gpui_ratio(lost_ns, loss->time_ns));
}

static bool is_outside(const struct gpui_report_verdict *verdict) {
    return gpui_is_outside(verdict->report->profile->process);
}

const char *gpui_slowdown_word(const struct gpui_report_verdict *verdict) {
    return is_outside(verdict) ? "lost" : "slower";
}

struct gpui_phrase gpui_slowdown_phrase(const struct gpui_report_verdict *verdict,
                                        const struct gpui_loss *loss) {
    double ratio = gpui_slowdown(loss, loss->lost_ns);
    struct gpui_phrase phrase;
    if (is_outside(verdict)) {
        snprintf(phrase.text, sizeof phrase.text, "%.0f%%", percent_of(loss, loss->lost_ns));
    } else {
        snprintf(phrase.text, sizeof phrase.text, "%.*fx", decimals_of(ratio), ratio);
    }
    return phrase;
}

struct gpui_phrase gpui_range_phrase(const struct gpui_report_verdict *verdict,
                                     const struct gpui_loss *loss) {
    int decimals = decimals_of(gpui_slowdown(loss, loss->lost_ns));
    double high = gpui_slowdown(loss, loss->most_ns);
    struct gpui_phrase phrase;
    if (is_outside(verdict)) {
        snprintf(phrase.text, sizeof phrase.text, "%.0f-%.0f%%", percent_of(loss, loss->least_ns),
                 percent_of(loss, loss->most_ns));
    } else {
        snprintf(phrase.text, sizeof phrase.text, "%.*f-%.*fx", decimals,
                 gpui_slowdown(loss, loss->least_ns), decimals, high);
    }
    return phrase;
}

static struct tm local_time(uint64_t wall_ns) {
    struct tm local = {0};
    localtime_r(&(time_t){(time_t)(wall_ns / GPUI_SECOND)}, &local);
    return local;
}

static uint64_t nearest(uint64_t time_ns, uint64_t unit_ns) {
    return (time_ns + unit_ns / 2) / unit_ns * unit_ns;
}

static uint64_t on_wall_clock(const struct gpui_process *process, uint64_t time_ns,
                              uint64_t unit_ns) {
    return nearest(time_ns + (uint64_t)process->wall_offset_ns, unit_ns);
}

static struct gpui_phrase clock_phrase(uint64_t wall_ns, bool with_day, bool with_tenths) {
    struct gpui_phrase phrase = {""};
    struct tm local = local_time(wall_ns);
    size_t length =
        strftime(phrase.text, sizeof phrase.text, with_day ? "%F %H:%M" : "%H:%M:%S", &local);
    if (with_tenths) {
        snprintf(phrase.text + length, sizeof phrase.text - length, ".%u",
                 (unsigned)(wall_ns % GPUI_SECOND / (GPUI_SECOND / 10)));
    }
    return phrase;
}

struct clock_times {
    struct gpui_phrase from;
    struct gpui_phrase to;
};

// The length is rounded, and not each end, so that the two are as far apart as they should be.
static struct clock_times clock_times_of(const struct gpui_process *process,
                                         struct gpui_interval when, double lost_ns, bool with_day) {
    uint64_t length_ns = gpui_between(when.start_ns, when.end_ns);
    bool with_tenths = !with_day && (double)nearest(length_ns, GPUI_SECOND) <= lost_ns;
    uint64_t unit_ns = with_tenths ? GPUI_SECOND / 10 : GPUI_SECOND;
    uint64_t shown_ns = nearest(length_ns, unit_ns);
    uint64_t from_ns =
        on_wall_clock(process, when.start_ns + length_ns / 2 - shown_ns / 2, unit_ns);
    return (struct clock_times){clock_phrase(from_ns, with_day, with_tenths),
                                clock_phrase(from_ns + shown_ns, with_day, with_tenths)};
}

static struct gpui_phrase join_times(struct clock_times times) {
    struct gpui_phrase phrase;
    if (strcmp(times.from.text, times.to.text) == 0) {
        snprintf(phrase.text, sizeof phrase.text, "at %.40s", times.from.text);
    } else {
        snprintf(phrase.text, sizeof phrase.text, "from %.40s to %.40s", times.from.text,
                 times.to.text);
    }
    return phrase;
}

// In a run of days, a time of day alone would not say when.
static bool spans_days(const struct gpui_report_verdict *verdict) {
    return gpui_length_ns(verdict->measured) >= 24.0 * 3600 * GPUI_SECOND;
}

static struct clock_times times_of_episode(const struct gpui_report_verdict *verdict,
                                           const struct gpui_episode *episode) {
    return clock_times_of(verdict->report->profile->process, episode->when, episode->loss.lost_ns,
                          spans_days(verdict));
}

struct gpui_phrase gpui_episode_phrase(const struct gpui_report_verdict *verdict,
                                       const struct gpui_episode *episode) {
    return join_times(times_of_episode(verdict, episode));
}

static struct gpui_phrase when_phrase(const struct gpui_report_verdict *verdict) {
    const struct gpui_episodes *episodes = &verdict->report->episodes;
    if (verdict->is_whole || episodes->list.count == 1) {
        return join_times(clock_times_of(verdict->report->profile->process, verdict->when,
                                         verdict->loss.lost_ns, spans_days(verdict)));
    }
    const struct gpui_episode *first = episodes->list.items;
    while (first->when.start_ns != verdict->when.start_ns) {
        first++;
    }
    struct gpui_phrase phrase;
    snprintf(phrase.text, sizeof phrase.text, "in %zu episodes since %.40s", episodes->list.count,
             times_of_episode(verdict, first).from.text);
    return phrase;
}

static char *say_slowed(const struct gpui_report_verdict *verdict) {
    const struct gpui_loss *loss = &verdict->loss;
    if (is_outside(verdict)) {
        return gpui_format("lost about %s (%s) of its time %s.",
                           gpui_slowdown_phrase(verdict, loss).text,
                           gpui_range_phrase(verdict, loss).text, when_phrase(verdict).text);
    }
    return gpui_format("was %s slower (%s) %s, and lost %s.",
                       gpui_slowdown_phrase(verdict, loss).text,
                       gpui_range_phrase(verdict, loss).text, when_phrase(verdict).text,
                       gpui_time_phrase(loss->lost_ns).text);
}

// Something that may have cost time, and that no figure holds. NULL if there is nothing.
static char *say_doubt(const struct gpui_report_verdict *verdict) {
    const struct gpui_loss *loss = &verdict->loss;
    const struct gpui_finding *unpriced = gpui_unpriced_cause(verdict);
    if (gpui_find_note(&verdict->notes, "earlier-slowdown")) {
        return gpui_format("it was slow earlier");
    }
    if (gpui_find_note(&verdict->notes, "longer-steps")) {
        return gpui_format("its steps got longer");
    }
    if (verdict->report->tail.findings.count) {
        return gpui_format("its slowest requests lost time");
    }
    if (gpui_has_wide_range(loss) && !is_outside(verdict)) {
        double high = gpui_slowdown(loss, loss->most_ns);
        return gpui_format("one run cannot rule out %.*fx", decimals_of(high), high);
    }
    return unpriced ? gpui_format("%s may slow it", gpui_cause_name(unpriced)) : NULL;
}

static char *say_not_slowed(const struct gpui_report_verdict *verdict) {
    const struct gpui_report *report = verdict->report;
    struct gpui_phrase when = when_phrase(verdict);
    if (report->findings.count) {
        const struct gpui_finding *finding = &report->findings.items[0];
        return gpui_format("loses about %.0f%% of its time because %s.", 100 * finding->share,
                           gpui_because(finding));
    }
    char *doubt = say_doubt(verdict);
    char *text = gpui_format("shows no %s %s%s%s.", is_outside(verdict) ? "loss" : "slowdown",
                             when.text, doubt ? ", but " : "", doubt ? doubt : "");
    free(doubt);
    return text;
}

static char *say_unmeasured(const struct gpui_report_verdict *verdict) {
    const struct gpui_process *process = verdict->report->profile->process;
    if (is_outside(verdict)) {
        return gpui_format("was seen too briefly to be judged.");
    }
    return gpui_format("%s%s.",
                       gpui_gave_work(process) ? "did too little GPU work to be judged"
                                               : "gave the GPU no work",
                       gpui_is_narrowed(process) ? " in this part of the run" : "");
}

static bool is_measured(const struct gpui_report_verdict *verdict) {
    return verdict->loss.time_ns > 0;
}

char *gpui_verdict_after_name(const struct gpui_report_verdict *verdict) {
    if (gpui_has_died(verdict->report->rows)) {
        return gpui_death_words(&verdict->report->ledger);
    }
    if (verdict->is_slowed) {
        return say_slowed(verdict);
    }
    return is_measured(verdict) ? say_not_slowed(verdict) : say_unmeasured(verdict);
}

char *gpui_verdict_sentence(const struct gpui_report_verdict *verdict) {
    char *rest = gpui_verdict_after_name(verdict);
    bool names_rank = !verdict->ranks && verdict->report->profile->process->header.rank >= 0;
    size_t least = MIN_NAME_COLUMNS + (names_rank ? RANK_COLUMNS : 0);
    size_t columns = gpui_max(least, gpui_between(strlen(rest) + 1, GPUI_COLUMNS));
    char *text = gpui_format(
        "%s %s", gpui_job_phrase(verdict->report->profile->process, verdict->ranks, columns).text,
        rest);
    free(rest);
    return text;
}

enum gpui_colour gpui_verdict_colour(const struct gpui_report_verdict *verdict) {
    if (verdict->is_slowed || verdict->report->findings.count ||
        gpui_has_died(verdict->report->rows)) {
        return GPUI_RED;
    }
    char *doubt = say_doubt(verdict);
    bool is_good = is_measured(verdict) && !doubt;
    free(doubt);
    return is_good ? GPUI_GREEN : GPUI_BOLD;
}

static void say_steps(char **text, const struct gpui_report_verdict *verdict) {
    const struct gpui_ledger *ledger = &verdict->report->ledger;
    const char *unit = gpui_unit_name(ledger);
    bool has_both = verdict->is_slowed && verdict->undisturbed_step_ns > 0;
    if (has_both) {
        double ratio = verdict->step_ns / verdict->undisturbed_step_ns;
        gpui_say(text, "A %s %stook %s, against about %s undisturbed.", unit,
                 verdict->is_whole ? "" : "then ", gpui_time_phrase(verdict->step_ns).text,
                 gpui_time_phrase(verdict->undisturbed_step_ns).text);
        if (fabs(ratio / gpui_slowdown(&verdict->loss, verdict->loss.lost_ns) - 1) >
            SAME_RATIO_SHARE) {
            gpui_say(text, "That is %.*fx, without its irregular steps.", decimals_of(ratio),
                     ratio);
        }
    }
    if (gpui_tail_ns(ledger) > 0 && has_both && verdict->is_whole) {
        gpui_say(text, "The p99 was %s.", gpui_time_phrase(gpui_tail_ns(ledger)).text);
    } else if (gpui_tail_ns(ledger) > 0) {
        gpui_say(text, "%s request took %s in the mean, and %s at p99.",
                 has_both ? "Over the run, a" : "A", gpui_time_phrase(gpui_step_ns(ledger)).text,
                 gpui_time_phrase(gpui_tail_ns(ledger)).text);
    } else if (!has_both) {
        gpui_say(text, "A %s took %s in the mean.", unit,
                 gpui_time_phrase(gpui_step_ns(ledger)).text);
    }
}

static void say_tail(char **text, const struct gpui_report *report) {
    const gpui_findings *findings = &report->tail.findings;
    for (size_t i = 0; i < findings->count && i < TAIL_CAUSES; i++) {
        const struct gpui_finding *finding = &findings->items[i];
        const struct gpui_culprit *culprit = finding->culprits.items;
        char by[40] = "";
        if (finding->culprits.count) {
            snprintf(by, sizeof by, " (%s %u%s)", culprit->host_process->tid ? "tid" : "pid",
                     culprit->host_process->tid ? culprit->host_process->tid
                                                : culprit->host_process->pid,
                     culprit->suspected ? ", suspected" : "");
        }
        if (i) {
            gpui_say(text, "They also lost");
        } else {
            gpui_say(text, "Its %zu slowest requests lost", report->ledger.steps->slowest.count);
        }
        gpui_say(text, "about %s each to %s%s.", gpui_time_phrase(finding->ns_per_step).text,
                 gpui_cause_name(finding), by);
    }
}

static void say_ranks(char **text, const struct gpui_report_verdict *verdict) {
    const struct gpui_job_process *own = verdict->report->profile->job_process;
    if (verdict->ranks) {
        gpui_say(text, "The figures are those of rank %d (pid %u).", own->process->header.rank,
                 own->process->header.pid);
    }
    if (verdict->delay_ns > MIN_LATE_SHARE * gpui_step_ns(&verdict->report->ledger)) {
        gpui_say(text, "It is late: the other ranks wait %s a step for it.",
                 gpui_time_phrase(verdict->delay_ns).text);
    }
}

char *gpui_verdict_figures(const struct gpui_report_verdict *verdict) {
    const struct gpui_report *report = verdict->report;
    const struct gpui_loss *run = &report->episodes.loss;
    char *text = NULL;
    if (verdict->is_slowed && gpui_has_died(report->rows)) {
        char *slowed = say_slowed(verdict);
        gpui_say(&text, "Before that, it %s", slowed);
        free(slowed);
    }
    if (gpui_has_period(report->ledger.steps)) {
        say_steps(&text, verdict);
    }
    if (!verdict->is_whole && is_outside(verdict)) {
        gpui_say(&text, "Of all %s, it lost %s (%s).", gpui_time_phrase(run->time_ns).text,
                 gpui_slowdown_phrase(verdict, run).text, gpui_range_phrase(verdict, run).text);
    } else if (!verdict->is_whole) {
        gpui_say(&text, "Over all %s, it was %s slower (%s).", gpui_time_phrase(run->time_ns).text,
                 gpui_slowdown_phrase(verdict, run).text, gpui_range_phrase(verdict, run).text);
    }
    if (is_outside(verdict)) {
        gpui_say_states(&text, &report->ledger);
    }
    if (is_outside(verdict) && !verdict->is_slowed) { // else its causes have their lines
        gpui_say_lines(&text, &report->ledger);
    }
    say_tail(&text, report);
    say_ranks(&text, verdict);
    return text;
}

static char *say_baseline(const struct gpui_report_verdict *verdict) {
    const struct gpui_report *report = verdict->report;
    char day[64] = "";
    struct tm local =
        local_time(on_wall_clock(report->profile->process, verdict->measured.start_ns, 1));
    strftime(day, sizeof day, "%F (%Z)", &local);
    char *covered =
        gpui_format("%s of %s on %s", gpui_time_phrase(report->episodes.loss.time_ns).text,
                    report->ledger.serves ? "requests" : "this run", day);
    char *text = NULL;
    if (is_outside(verdict)) {
        gpui_say(&text, "Estimated from outside, from %s of samples on %s. " GPUI_PRELOAD_ADVICE,
                 gpui_time_phrase(report->ledger.sums.time_ns).text, day);
    } else if (report->episodes.source == GPUI_EARLIER_RUN) {
        gpui_say(&text, "Estimated from %s, against an earlier run, pid %u.", covered,
                 report->earlier.profile->process->header.pid);
    } else if (report->episodes.source == GPUI_QUIET_ROWS) {
        gpui_say(&text, "Estimated from %s, against its quiet part.", covered);
    } else {
        gpui_say(&text, "Estimated from the waits seen in %s.", covered);
    }
    free(covered);
    return text;
}

char *gpui_verdict_basis(const struct gpui_report_verdict *verdict) {
    const struct gpui_report *report = verdict->report;
    if (!is_measured(verdict)) {
        return NULL;
    }
    char *text = say_baseline(verdict);
    if (is_outside(verdict)) {
        return text;
    }
    if (report->ledger.coarse && report->rows->list.count) {
        gpui_say(
            &text,
            "%s lacks GPU times, so a wait for its own work can look like a wait for another's.",
            report->profile->process->header.level == GPUI_LEVEL_AUTO
                ? "Once its budget is spent, the level auto"
                : "The light level");
    }
    double load = report->ledger.process_table ? gpui_others_load(&report->ledger) : 0;
    if (!verdict->is_slowed && gpui_has_wide_range(&verdict->loss) &&
        !gpui_unpriced_cause(verdict) && load > MIN_NOTABLE_LOAD) {
        gpui_say(&text, "Others kept %.0f cores busy, which can slow its work on the CPU.", load);
    }
    const char *how = "record one, and run `gpuinterpose compare ALONE SHARED`";
    if (gpui_has_wide_range(&verdict->loss) && verdict->is_slowed) {
        gpui_say(&text, "The range is wide. A run alone settles it: %s.", how);
    } else if (!verdict->is_slowed && report->episodes.source != GPUI_EARLIER_RUN) {
        gpui_say(&text, "Some losses show only against a run alone: %s.", how);
    }
    return text;
}
