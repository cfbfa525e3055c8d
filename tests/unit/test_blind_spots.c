// What could not be seen is said, and only then.
#include "tests/unit/support/scenario.h"

static const gpui_explanations *notes_beside(const struct host *host, uint32_t flags) {
    struct job_options options = victim_on(host);
    options.flags = flags;
    run_steps(options, (struct step){.compute_ns = GPUI_MS, .kernel_ns = GPUI_MS});
    return notes_of(report_of("shared", VICTIM));
}

static void expect_only(const gpui_explanations *notes, const char *cause) {
    assert_true(has_note(notes, cause));
    assert_int_equal(notes->count, 1);
}

TEST(a_host_in_full_view_needs_no_note) {
    assert_int_equal(notes_beside(&quiet_host, 0)->count, 0);
}

TEST(missing_host_samples_are_noted) {
    expect_only(notes_beside(NULL, 0), "no-host-samples");
}

TEST(missing_nvml_is_noted) {
    expect_only(notes_beside(&(struct host){.lacks_nvml = true}, GPUI_NO_NVML), "no-nvml");
}

TEST(missing_thread_states_are_noted) {
    expect_only(notes_beside(&quiet_host, GPUI_NO_SCHEDSTAT), "no-thread-states");
}

TEST(missing_wait_reasons_are_noted) {
    expect_only(notes_beside(&quiet_host, GPUI_NO_SYSCALLS), "no-wait-reasons");
}

TEST(missing_io_counts_are_noted) {
    expect_only(notes_beside(&quiet_host, GPUI_NO_IO_COUNTS), "no-io-counts");
}
