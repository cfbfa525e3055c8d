#include "tools/analysis/report/episodes.h"

#include <math.h>

#include "tools/analysis/baseline/stretches.h"
#include "tools/analysis/causes/diagnosis.h"
#include "tools/analysis/ledger/collection.h"

// With no cause in sight, only the same work at this much more time, for this long, counts as
// slowed.
#define MIN_UNEXPLAINED_SLOWDOWN 1.5
#define MIN_UNEXPLAINED_NS (1.0 * GPUI_SECOND)

// A stretch that loses less than this of its time is no episode, nor is one turn of a scheduler.
#define MIN_EPISODE_SHARE 0.05
#define MIN_EPISODE_NS (20.0 * GPUI_MS)

// A host's speed drifts, so a run's undisturbed time may be this much longer than it seems.
#define DRIFT 0.07

// More work is no loss, so it moves the baseline.
static double drop_inherent(gpui_findings *findings) {
    double inherent_ns = 0;
    size_t kept = 0;
    for (size_t i = 0; i < findings->count; i++) {
        if (findings->items[i].inherent_ns > 0) {
            inherent_ns += findings->items[i].inherent_ns;
            gpui_finding_free(&findings->items[i]);
        } else {
            findings->items[kept++] = findings->items[i];
        }
    }
    findings->count = kept;
    return inherent_ns;
}

static struct gpui_loss measure_loss(struct gpui_assessment *assessment) {
    const struct gpui_ledger *ledger = &assessment->ledger;
    const struct gpui_baseline *baseline = &assessment->baseline;
    gpui_findings *findings = &assessment->findings;
    // A job that waits longer for its standard input has been given less to do.
    double unfed_ns = fmax(0, gpui_per_step(ledger, ledger->sums.input_ns) -
                                  gpui_per_step(&baseline->ledger, baseline->ledger.sums.input_ns));
    double step_ns = gpui_step_ns(ledger) - drop_inherent(findings) - unfed_ns;
    double expected_ns = gpui_step_ns(&baseline->ledger);
    double found_ns = 0;
    for (size_t i = 0; i < findings->count; i++) {
        found_ns += findings->items[i].ns_per_step;
    }
    bool is_plain = baseline->same_work && step_ns > MIN_UNEXPLAINED_SLOWDOWN * baseline->most_ns &&
                    ledger->sums.time_ns > MIN_UNEXPLAINED_NS;
    bool counts_all =
        baseline->ledger.rows != ledger->rows || baseline->ledger.units != ledger->units;
    double lost_ns =
        counts_all && (found_ns > 0 || is_plain) ? fmax(found_ns, step_ns - expected_ns) : found_ns;
    for (size_t i = 0; i < findings->count; i++) {
        findings->items[i].share = findings->items[i].ns_per_step / lost_ns;
    }
    double less_ns = baseline->most_ns - expected_ns;
    return (struct gpui_loss){.time_ns = gpui_busy_ns(ledger),
                              .lost_ns = ledger->units * lost_ns,
                              .least_ns = ledger->units * fmax(0, lost_ns - less_ns),
                              .most_ns =
                                  ledger->units * fmax(lost_ns, step_ns - baseline->least_ns)};
}

struct gpui_assessment gpui_assess(const struct gpui_rows *rows, struct gpui_selection selection,
                                   bool serves, const struct gpui_ledger *reference,
                                   enum gpui_baseline_source source, gpui_findings *notes) {
    struct gpui_assessment assessment = {.ledger = gpui_sum_rows(rows, selection, serves)};
    struct gpui_sums *sums = &assessment.ledger.sums;
    // The replay gains from a sync that returned late only at the next launch, in another row.
    if (selection.kinds == 1U << GPUI_TAIL_ROW) {
        sums->saved_ns = fmax(sums->saved_ns, sums->bucket_ns[GPUI_BUCKET_RUNNABLE] +
                                                  sums->bucket_ns[GPUI_BUCKET_THROTTLED]);
        // Collections that are few in the run may still make its slowest requests.
        sums->collection.heavy =
            gpui_collects_heavily(sums) ? sums->collection.all : sums->collection.heavy;
    }
    if (assessment.ledger.units > 0) {
        assessment.baseline = reference
                                  ? gpui_matched_baseline(&assessment.ledger, reference, source)
                                  : gpui_replay_baseline(&assessment.ledger);
        assessment.findings = gpui_diagnose(&assessment.ledger, &assessment.baseline, notes,
                                            &assessment.unexplained_in);
        assessment.loss = measure_loss(&assessment);
    }
    return assessment;
}

void gpui_assessment_free(struct gpui_assessment *assessment) {
    gpui_findings_free(&assessment->findings);
    gpui_ledger_free(&assessment->ledger);
}

static void add_loss(struct gpui_loss *sum, struct gpui_loss loss) {
    sum->time_ns += loss.time_ns;
    sum->lost_ns += loss.lost_ns;
    sum->least_ns += loss.least_ns;
    sum->most_ns += loss.most_ns;
}

static struct gpui_ledger sum_quiet_rows(const struct gpui_rows *rows,
                                         const gpui_stretches *stretches, bool serves) {
    struct gpui_ledger quiet = gpui_empty_ledger(rows);
    const struct gpui_stretch *stretch = stretches->items;
    for (size_t i = 0; stretches->count > 1 && i < rows->list.count; i++) {
        const struct gpui_ledger_row *row = &rows->list.items[i];
        while (row->when.start_ns >= stretch->when.end_ns) {
            stretch++;
        }
        if (!stretch->is_slow && row->kind != GPUI_ODD_ROW) {
            gpui_ledger_add_row(&quiet, row);
        }
    }
    gpui_settle_ledger(&quiet, serves);
    return quiet;
}

static void choose_reference(struct gpui_episodes *episodes, const struct gpui_rows *rows,
                             const gpui_stretches *stretches, bool serves,
                             const struct gpui_rows *earlier) {
    episodes->source = GPUI_QUIET_ROWS;
    episodes->reference = sum_quiet_rows(rows, stretches, serves);
    // From outside, the work in a row is not known, so no other row can stand for it.
    if (gpui_busy_ns(&episodes->reference) < GPUI_MIN_REFERENCE_NS ||
        gpui_is_outside(rows->profile->process)) {
        gpui_ledger_free(&episodes->reference);
        episodes->source = earlier ? GPUI_EARLIER_RUN : GPUI_REPLAY;
        episodes->reference =
            earlier ? gpui_sum_rows(earlier, GPUI_STEADY_STEPS, serves) : gpui_empty_ledger(rows);
    }
}

// Odd rows are other work than any reference has, so only the replay tells what they lost.
static struct gpui_episode assess_stretch(const struct gpui_rows *rows, struct gpui_interval when,
                                          bool serves, const struct gpui_ledger *reference,
                                          enum gpui_baseline_source source) {
    struct gpui_assessment steady =
        gpui_assess(rows, (struct gpui_selection){when, GPUI_STEADY_STEPS.kinds}, serves, reference,
                    source, NULL);
    struct gpui_assessment odd = gpui_assess(
        rows, (struct gpui_selection){when, 1U << GPUI_ODD_ROW}, serves, NULL, GPUI_REPLAY, NULL);
    struct gpui_episode episode = {.when = when, .loss = steady.loss};
    add_loss(&episode.loss, odd.loss);
    bool by_odd = odd.loss.lost_ns > steady.loss.lost_ns;
    episode.assessment = by_odd ? odd : steady;
    gpui_assessment_free(by_odd ? &steady : &odd);
    return episode;
}

static int by_loss_falling(const void *left, const void *right) {
    const struct gpui_episode *a = left;
    const struct gpui_episode *b = right;
    int order = GPUI_ORDER(b->loss.lost_ns, a->loss.lost_ns);
    return order ? order : GPUI_ORDER(a->when.start_ns, b->when.start_ns);
}

struct gpui_episodes gpui_find_episodes(const struct gpui_rows *rows, bool serves,
                                        const struct gpui_rows *earlier) {
    struct gpui_episodes episodes = {0};
    gpui_stretches stretches = gpui_find_stretches(rows, serves);
    choose_reference(&episodes, rows, &stretches, serves, earlier);
    enum gpui_baseline_source best = GPUI_REPLAY;
    for (size_t i = 0; i < stretches.count; i++) {
        const struct gpui_stretch *stretch = &stretches.items[i];
        bool has_reference = episodes.source == GPUI_EARLIER_RUN ||
                             (episodes.source == GPUI_QUIET_ROWS && stretch->is_slow);
        struct gpui_episode episode =
            assess_stretch(rows, stretch->when, serves, has_reference ? &episodes.reference : NULL,
                           episodes.source);
        if (episodes.source == GPUI_QUIET_ROWS && !stretch->is_slow) { // it is the baseline
            episode.loss.most_ns = fmin(episode.loss.most_ns, 2 * episode.loss.lost_ns +
                                                                  DRIFT / 2 * episode.loss.time_ns);
        }
        add_loss(&episodes.loss, episode.loss);
        bool is_episode =
            episode.loss.lost_ns > fmax(MIN_EPISODE_NS, MIN_EPISODE_SHARE * episode.loss.time_ns);
        // Quiet rows that showed a guessed loss to be none must do so for the whole run too.
        bool has_guess = has_reference && episode.assessment.ledger.sums.gpu.wait_lost_ns > 0;
        if (is_episode || has_guess || episodes.source == GPUI_EARLIER_RUN) {
            best = episode.assessment.baseline.source < best ? episode.assessment.baseline.source
                                                             : best;
        }
        if (is_episode) {
            *GPUI_APPEND(episodes.list) = episode;
        } else {
            gpui_assessment_free(&episode.assessment);
        }
    }
    free(stretches.items);
    episodes.source = best;
    struct gpui_loss *loss = &episodes.loss;
    *loss = loss->time_ns < MIN_EPISODE_NS ? (struct gpui_loss){0} : *loss; // too short to judge
    double drift_ns = DRIFT * (loss->time_ns - loss->lost_ns);
    loss->least_ns = fmax(0, fmin(loss->least_ns, loss->lost_ns - drift_ns));
    GPUI_SORT(episodes.list, by_loss_falling);
    return episodes;
}

void gpui_add_diluted_findings(gpui_findings *findings, const struct gpui_ledger *run,
                               const struct gpui_episodes *episodes) {
    size_t known = findings->count;
    for (size_t i = 0; run->units > 0 && i < episodes->list.count; i++) {
        const struct gpui_assessment *episode = &episodes->list.items[i].assessment;
        if (episode->ledger.rows != run->rows || episode->ledger.sums.steady_ns <= 0) {
            continue;
        }
        gpui_findings own = gpui_diagnose(&episode->ledger, &episode->baseline, NULL,
                                          &(struct gpui_unexplained){0});
        drop_inherent(&own);
        for (size_t j = 0; j < own.count; j++) {
            struct gpui_finding finding = own.items[j];
            finding.ns_per_step *= episode->ledger.units / run->units;
            finding.alone_ns *= episode->ledger.units / run->units;
            struct gpui_finding *same = gpui_find_cause(findings, finding.cause);
            if (!same) {
                *GPUI_APPEND(*findings) = finding;
                continue;
            }
            if (same >= findings->items + known) {
                same->ns_per_step += finding.ns_per_step;
                same->alone_ns += finding.alone_ns;
            }
            gpui_finding_free(&finding);
        }
        free(own.items);
    }
}

void gpui_episodes_free(struct gpui_episodes *episodes) {
    for (size_t i = 0; i < episodes->list.count; i++) {
        gpui_assessment_free(&episodes->list.items[i].assessment);
    }
    free(episodes->list.items);
    gpui_ledger_free(&episodes->reference);
}
