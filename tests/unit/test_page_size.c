// The page stays under its size however many processes, events and names a run has.
#include <string.h>
#include <sys/stat.h>

#include "tests/unit/support/scenario.h"
#include "tools/output/html/page.h"

enum {
    MOST_BYTES = 10 * 1000 * 1000,
    PROCESSES = 64,
    STEPS = 300,
    KERNELS = 20,
    REPEATS = 1000, // of one answer, which stand for as many processes more
};

// Each "<" takes six bytes in the page.
static void run_with_long_names(uint32_t pid) {
    char name[300] = "";
    memset(name, '<', sizeof name - 1);
    struct thread *thread = job_start(
        (struct job_options){.run = "shared", .pid = pid, .command = name, .gpu = (uint8_t)pid});
    for (int step = 0; step < STEPS; step++) {
        for (int kernel = 0; kernel < KERNELS; kernel++) {
            name[snprintf(name, sizeof name, "%u-%d", pid, kernel)] = '<';
            launch(thread, name, 20 * GPUI_US + unit_random(GPUI_US));
        }
        synchronize(thread);
    }
    job_finish(thread);
}

TEST(page_of_many_processes_and_long_names_is_bounded) {
    for (uint32_t pid = VICTIM; pid < VICTIM + PROCESSES; pid++) {
        run_with_long_names(pid);
    }
    const struct gpui_report *report = report_of("shared", VICTIM);
    const char *path = unit_path("page.html");
    struct gpui_page *page = gpui_page_begin(path, report->profile->job_process->jobs->run);
    for (int i = 0; i < REPEATS; i++) {
        struct gpui_report_verdict verdict = gpui_make_verdict(report, NULL);
        verdict.sites = gpui_find_sites(report->profile, true);
        gpui_page_add_report(page, &verdict);
        gpui_verdict_free(&verdict);
    }
    assert_true(gpui_page_end(page, &(struct gpui_output){.path = path}));
    struct stat status;
    assert_int_equal(stat(path, &status), 0);
    assert_between(status.st_size, MOST_BYTES / 2.0, MOST_BYTES);
}
