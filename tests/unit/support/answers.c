#include "tests/unit/support/answers.h"

#include <string.h>

#include "tests/unit/support/host.h"
#include "tools/analysis/steps/steps.h"
#include "tools/trace/inputs.h"

#define DEFINE_KEEPER(name, type, release)                                                         \
    static void release_##name(void *object) {                                                     \
        release(object);                                                                           \
    }                                                                                              \
    static __typeof__(type) *name(type value) {                                                    \
        void *object = unit_defer(free, gpui_allocate(1, sizeof value));                           \
        return unit_defer(release_##name, memcpy(object, &value, sizeof value));                   \
    }

static void free_profiles(gpui_profiles *profiles) {
    for (size_t i = 0; i < profiles->count; i++) {
        gpui_profile_free(profiles->items[i]);
    }
    free(profiles->items);
}

DEFINE_KEEPER(keep_processes, gpui_processes, gpui_close_inputs)
DEFINE_KEEPER(keep_profiles, gpui_profiles, free_profiles)
DEFINE_KEEPER(keep_steps, struct gpui_steps, gpui_steps_free)
DEFINE_KEEPER(keep_report, struct gpui_report, gpui_report_free)
DEFINE_KEEPER(keep_sites, struct gpui_sites, gpui_sites_free)
DEFINE_KEEPER(keep_comparison, struct gpui_comparison, gpui_comparison_free)
DEFINE_KEEPER(keep_words, struct gpui_explanation, gpui_explanation_free)
DEFINE_KEEPER(keep_notes, gpui_explanations, gpui_explanations_free)

gpui_processes *open_run(const char *run) {
    char *path = unit_path(run);
    gpui_processes *processes = keep_processes((gpui_processes){0});
    assert_true(gpui_open_inputs(&path, 1, processes));
    return processes;
}

static struct gpui_job_process *job_process_of(struct gpui_run *jobs,
                                               const struct gpui_process *process) {
    for (size_t i = 0; i < jobs->job_processes.count; i++) {
        if (jobs->job_processes.items[i].process == process) {
            return &jobs->job_processes.items[i];
        }
    }
    return NULL;
}

static void release_reporter(void *reporter) {
    gpui_reporter_close(reporter);
}

struct gpui_reporter *reporter_of(const gpui_processes *processes, const char *step_name) {
    return unit_defer(release_reporter, gpui_reporter_open(processes, step_name));
}

static gpui_profiles *scan(const struct gpui_reporter *reporter) {
    const gpui_processes *processes = reporter->jobs->run;
    gpui_profiles profiles = {0};
    for (size_t i = 0; i < processes->count; i++) {
        *GPUI_APPEND(profiles) =
            gpui_scan(processes->items[i], job_process_of(reporter->jobs, processes->items[i]));
    }
    return keep_profiles(profiles);
}

gpui_profiles *scan_run(const char *run) {
    return scan(reporter_of(open_run(run), NULL));
}

static size_t place_of(const gpui_processes *processes, uint32_t pid) {
    for (size_t i = 0; i < processes->count; i++) {
        const struct gpui_header *header = &processes->items[i]->header;
        if (header->pid == pid || header->pid_namespace == container_of(pid)) {
            return i;
        }
    }
    fail_msg("the run has no pid %u", pid);
    return 0;
}

struct gpui_steps *steps_of(const char *run, uint32_t pid) {
    const gpui_processes *processes = open_run(run);
    const struct gpui_profile *profile =
        scan(reporter_of(processes, NULL))->items[place_of(processes, pid)];
    return keep_steps(gpui_measure_steps(profile, gpui_find_period(profile, NULL)));
}

// Whatever the case, no time is missing or counted twice.
static void check_sums(const struct gpui_ledger *ledger, const gpui_findings *findings) {
    double sum_ns = ledger->idle_ns + ledger->sums.tracing_ns;
    for (int bucket = 0; bucket < GPUI_BUCKETS; bucket++) {
        assert_between(ledger->sums.bucket_ns[bucket], -1, ledger->steps->steady_ns + 1);
        sum_ns += ledger->sums.bucket_ns[bucket];
    }
    assert_near(sum_ns, ledger->steps->steady_ns, 1e-9);
    double shares = 0;
    for (size_t i = 0; i < findings->count; i++) {
        const struct gpui_finding *finding = &findings->items[i];
        double blamed = 0;
        for (size_t j = 0; j < finding->culprits.count; j++) {
            blamed += finding->culprits.items[j].share;
        }
        assert_between(blamed, 0, 1.001);
        assert_non_null(words_of(finding)->evidence);
        assert_non_null(words_of(finding)->advice);
        shares += finding->share;
    }
    assert_between(shares, 0, 1.001);
}

struct gpui_report *report_among(const gpui_processes *processes, uint32_t pid) {
    struct gpui_process *process = processes->items[place_of(processes, pid)];
    struct gpui_reporter *reporter = reporter_of(processes, NULL);
    struct gpui_report *report =
        keep_report(gpui_make_report(reporter, job_process_of(reporter->jobs, process)));
    check_sums(&report->ledger, &report->findings);
    return report;
}

struct gpui_report *report_of(const char *run, uint32_t pid) {
    return report_among(open_run(run), pid);
}

const struct gpui_sites *sites_of(const struct gpui_report *report) {
    return keep_sites(gpui_find_sites(report->profile, true));
}

struct gpui_comparison *comparison_of(uint32_t pid) {
    const gpui_processes *alone = open_run("alone");
    const gpui_processes *shared = open_run("shared");
    assert_int_equal(alone->count, 1);
    struct gpui_reporter *reporter = reporter_of(shared, NULL);
    struct gpui_pair pair = {.alone = scan(reporter_of(alone, NULL))->items[0],
                             .shared = scan(reporter)->items[place_of(shared, pid)],
                             .paired_by = "request"};
    struct gpui_comparison *comparison = keep_comparison(gpui_compare(pair, reporter));
    check_sums(&comparison->alone, &(gpui_findings){0});
    check_sums(&comparison->shared, &comparison->findings);
    return comparison;
}

static struct gpui_finding find(const gpui_findings *findings, const char *cause) {
    for (size_t i = 0; i < findings->count; i++) {
        if (strcmp(findings->items[i].cause->name, cause) == 0) {
            return findings->items[i];
        }
    }
    return (struct gpui_finding){0};
}

double lost_to_ns(const gpui_findings *findings, const char *cause) {
    return find(findings, cause).ns_per_step;
}

double share_of(const gpui_findings *findings, const char *cause) {
    return find(findings, cause).share;
}

double share_blamed(const gpui_findings *findings, const char *cause, uint32_t pid) {
    struct gpui_finding finding = find(findings, cause);
    for (size_t i = 0; i < finding.culprits.count; i++) {
        if (finding.culprits.items[i].host_process->pid == pid) {
            return finding.share * finding.culprits.items[i].share;
        }
    }
    return 0;
}

size_t culprit_count(const gpui_findings *findings) {
    size_t count = 0;
    for (size_t i = 0; i < findings->count; i++) {
        count += findings->items[i].culprits.count;
    }
    return count;
}

const struct gpui_explanation *words_of(const struct gpui_finding *finding) {
    return keep_words(gpui_explain(finding));
}

const gpui_explanations *report_notes(const struct gpui_report *report) {
    return keep_notes(gpui_report_notes(report));
}

const gpui_explanations *comparison_notes(const struct gpui_comparison *comparison) {
    return keep_notes(gpui_comparison_notes(comparison));
}

bool has_note(const gpui_explanations *notes, const char *name) {
    for (size_t i = 0; i < notes->count; i++) {
        if (strcmp(notes->items[i].name, name) == 0) {
            return true;
        }
    }
    return false;
}

const struct gpui_explanation *note_of(const gpui_explanations *notes, const char *name) {
    static const struct gpui_explanation none;
    for (size_t i = 0; i < notes->count; i++) {
        if (strcmp(notes->items[i].name, name) == 0) {
            return &notes->items[i];
        }
    }
    fail_msg("there is no note of %s", name);
    return &none;
}

double bucket_per_step(const struct gpui_report *report, enum gpui_bucket bucket) {
    return gpui_per_step(&report->ledger, report->ledger.sums.bucket_ns[bucket]);
}
