// A run on more ranks gets its efficiency, and a ledger of what it lost against perfect scaling.
#include "tests/unit/support/world.h"

#define KERNEL_NS (4 * GPUI_MS)

struct program {
    unsigned ranks;
    uint64_t host_ns;
    uint64_t kernel_ns;
    uint64_t delay_ns; // of the last rank
};

// Returns its step.
static double run(const char *name, struct program program) {
    struct world world = world_start((struct launch){.size = program.ranks, .job.run = name});
    for (int step = 0; step < STEPS; step++) {
        compute(world.ranks[world.size - 1], program.delay_ns);
        for (unsigned rank = 0; rank < world.size; rank++) {
            compute(world.ranks[rank], program.host_ns);
            plain_step(world.ranks[rank], "work", 1, program.kernel_ns);
        }
        if (world.size > 1) {
            mpi_allreduce(&world, ALL_RANKS);
        }
    }
    double step_ns = (double)age_ns(world.ranks[0]) / STEPS;
    world_finish(&world);
    return step_ns;
}

TEST(weak_scaling_loses_the_exchange_and_the_wait) {
    double alone_ns = run("alone", (struct program){1, 0, KERNEL_NS, 0});
    double shared_ns = run("shared", (struct program){4, 0, KERNEL_NS, GPUI_MS});
    const struct gpui_comparison *comparison = comparison_of(FIRST_RANKS_PID);
    assert_int_equal(comparison->scaling.kind, GPUI_WEAK_SCALING);
    assert_near(comparison->scaling.efficiency, alone_ns / shared_ns, 0.001);
    assert_near(comparison->scaling.speedup, 4 * alone_ns / shared_ns, 0.001);
    assert_near(lost_to_ns(&comparison->findings, "peer-wait"), GPUI_MS, 0.01);
    assert_near(lost_to_ns(&comparison->findings, "exchange"), TRANSFER_NS, 0.01);
    assert_culprit(finding_of(&comparison->findings, "peer-wait"), FIRST_RANKS_PID + 3);
    assert_between(comparison->unexplained, 0, 0.01);
}

TEST(strong_scaling_loses_the_work_that_is_not_split) {
    double alone_ns = run("alone", (struct program){1, GPUI_MS, KERNEL_NS, 0});
    double shared_ns = run("shared", (struct program){4, GPUI_MS, KERNEL_NS / 4, 0});
    const struct gpui_comparison *comparison = comparison_of(FIRST_RANKS_PID);
    assert_int_equal(comparison->scaling.kind, GPUI_STRONG_SCALING);
    assert_near(comparison->scaling.work_ratio, 0.25, 0.01);
    assert_near(comparison->scaling.efficiency, alone_ns / shared_ns / 4, 0.001);
    assert_near(comparison->lost_ns, shared_ns - alone_ns / 4, 0.001);
    assert_near(lost_to_ns(&comparison->findings, "unsplit-work"), 0.75 * GPUI_MS, 0.02);
    assert_near(lost_to_ns(&comparison->findings, "exchange"), TRANSFER_NS, 0.01);
    assert_int_equal(comparison->findings.count, 2);
}

TEST(kernels_that_shrink_too_little_are_unsplit_work) {
    run("alone", (struct program){1, 0, KERNEL_NS, 0});
    run("shared", (struct program){4, 0, KERNEL_NS / 2, 0});
    const struct gpui_comparison *comparison = comparison_of(FIRST_RANKS_PID);
    assert_near(lost_to_ns(&comparison->findings, "unsplit-work"), 0.25 * KERNEL_NS, 0.02);
    assert_between(comparison->unexplained, 0, 0.01);
}

TEST(as_many_ranks_as_the_baseline_are_no_scaling) {
    run("alone", (struct program){1, 0, KERNEL_NS, 0});
    run("shared", (struct program){1, 0, KERNEL_NS / 2, 0});
    const struct gpui_comparison *comparison = comparison_of(FIRST_RANKS_PID);
    assert_int_equal(comparison->scaling.kind, GPUI_NO_SCALING);
    assert_int_equal(comparison->verdict, GPUI_FASTER);
}
