// Faults on managed memory are priced where they recur, and prefetches never are.
#include "tests/unit/support/scenario.h"

#define CAUSE "managed-memory"
#define KERNEL_NS GPUI_MS
#define GPU_FAULTS_NS (3 * GPUI_MS)
#define HOST_FAULTS_NS (2 * GPUI_MS)

enum {
    ROUNDS = 200,
    FAULTS = 10,
};

static void migrate(struct thread *thread, enum gpui_migration_type type, struct gpui_span span) {
    struct gpui_migration burst = {span, type, type == GPUI_PREFETCHES ? 0 : FAULTS, 8 * MB};
    trace_event(thread->job->trace, HOST_LANE, GPUI_MIGRATION,
                (union gpui_fields){.migration = burst});
}

struct program {
    int faulting_rounds; // the first
    bool prefetches;
    bool doubled; // two bursts at once
    bool sleeps;  // in its host faults, as on a disk
};

static const struct gpui_report *run(struct job_options options, struct program program) {
    struct thread *thread = job_start(options);
    for (int round = 0; round < ROUNDS; round++) {
        bool faults = round < program.faulting_rounds;
        if (faults) {
            migrate(thread, GPUI_HOST_FAULTS, (struct gpui_span){thread->now_ns, HOST_FAULTS_NS});
        }
        block_on(thread, program.sleeps ? HOST_FAULTS_NS : 0, GPUI_WAIT_STORAGE, NULL);
        compute(thread, GPUI_MS + (faults && !program.sleeps ? HOST_FAULTS_NS : 0));
        uint64_t start_ns = thread->now_ns + CALL_NS + LATENCY_NS;
        for (int i = 0; faults && i <= program.doubled; i++) {
            migrate(thread, GPUI_GPU_FAULTS, (struct gpui_span){start_ns, GPU_FAULTS_NS});
        }
        if (program.prefetches) {
            migrate(thread, GPUI_PREFETCHES, (struct gpui_span){start_ns, KERNEL_NS});
        }
        plain_step(thread, "work", 1, KERNEL_NS + (faults ? GPU_FAULTS_NS : 0));
    }
    job_finish(thread);
    return report_of(options.run, options.pid);
}

static void expect_price(const gpui_findings *findings) {
    assert_near(sole_finding(findings, CAUSE, 0.5)->ns_per_step, GPU_FAULTS_NS + HOST_FAULTS_NS,
                0.01);
}

TEST(faults_in_every_step_are_priced) {
    expect_price(&run(victim_on(NULL), (struct program){.faulting_rounds = ROUNDS})->findings);
    run(alone_on(NULL), (struct program){0});
    expect_price(&comparison_of(VICTIM)->findings);
}

TEST(a_sleep_in_a_fault_is_no_wait_for_a_disk) {
    run(victim_on(&quiet_host), (struct program){.faulting_rounds = ROUNDS, .sleeps = true});
    run(alone_on(&quiet_host), (struct program){0});
    sole_finding(&comparison_of(VICTIM)->findings, CAUSE, 0.9);
}

TEST(faults_at_one_time_count_once) {
    struct program program = {.faulting_rounds = ROUNDS, .doubled = true};
    expect_price(&run(victim_on(NULL), program)->findings);
}

TEST(first_touches_and_prefetches_are_no_fault) {
    const struct gpui_report *report =
        run(victim_on(NULL), (struct program){.faulting_rounds = 1, .prefetches = true});
    assert_no_finding(&report->findings);
    assert_false(has_note(notes_of(report), CAUSE));
}
