// What holds for every run, tried on runs made at random from a fixed seed.
#include <string.h>

#include "tests/unit/support/world.h"
#include "tools/output/outputs.h"
#include "tools/trace/inputs.h"
#include "tools/trace/merged_file.h"

enum {
    RUNS = 25,
    MAX_JOBS = 3,
    MAX_FILES = MAX_JOBS + MAX_RANKS,
};

static uint64_t sometimes_ns(uint64_t most_us) {
    return unit_random(3) ? 0 : CALL_NS + unit_random(most_us) * GPUI_US;
}

static struct step random_step(void) {
    return (struct step){.request_ns = sometimes_ns(3000),
                         .fetch_ns = sometimes_ns(2000),
                         .read_ns = sometimes_ns(2000),
                         .read_bytes = unit_random(2) * MB,
                         .compute_ns = sometimes_ns(5000),
                         .allocate_ns = sometimes_ns(500),
                         .upload_ns = sometimes_ns(2000),
                         .download_ns = sometimes_ns(2000),
                         .launches = (int)unit_random(6),
                         .kernel_ns = (100 + unit_random(3000)) * GPUI_US};
}

static void run_job(const char *run, uint64_t place, uint64_t jobs) {
    struct thread *thread = job_start((struct job_options){
        .run = run,
        .pid = VICTIM + 10 * (uint32_t)place,
        .light = unit_random(3) == 0,
        .unsampled = unit_random(6) == 0,
        .sees_turns = unit_random(2),
        .on_gpu = gpu_turns(place, jobs),
        .core = unit_random(2),
        .on_core = unit_random(2) ? core_turns(place, jobs) : (struct turns){0},
        .host = place ? NULL : &quiet_host});
    struct thread *second = unit_random(3) ? NULL : job_add_thread(thread, 3, 1);
    struct step usual = random_step();
    struct step rare = random_step();
    for (uint64_t left = 30 + unit_random(100); left; left--) {
        block_on(thread, unit_random(2 * usual.request_ns + 1), GPUI_WAIT_REQUEST, NULL);
        take_step(thread, unit_random(40) ? usual : rare);
        if (second) {
            upload(second, GPUI_MS);
            synchronize(second);
            wait_for_thread(thread, second);
        }
    }
    job_finish(thread);
}

static void run_ranks(const char *run) {
    struct world world = world_start(
        (struct launch){.size = 2 + (unsigned)unit_random(3),
                        .per_host = (unsigned)unit_random(3),
                        .skew_ns = (int64_t)unit_random(20 * GPUI_MS) - 10 * (int64_t)GPUI_MS,
                        .job = {.run = run, .light = unit_random(3) == 0}});
    bool uses_nccl = unit_random(2);
    for (int step = 0; step < STEPS; step++) {
        work_with_late_rank(&world, (unsigned)unit_random(world.size + 1));
        if (uses_nccl) {
            nccl_allreduce(&world, ALL_RANKS, TRANSFER_NS);
        } else {
            mpi_allreduce(&world, ALL_RANKS);
        }
    }
    world_finish(&world);
}

static const char *random_run(int number) {
    const char *run = unit_defer(free, gpui_format("run-%d", number));
    for (uint64_t place = 0, jobs = 1 + unit_random(MAX_JOBS); place < jobs; place++) {
        run_job(run, place, jobs);
    }
    if (unit_random(2)) {
        run_ranks(run);
    }
    return run;
}

static void expect_whole_ledger(const struct gpui_report *report) {
    const struct gpui_ledger *ledger = &report->ledger;
    const struct gpui_process *process = report->profile->process;
    uint64_t wall_ns = 0;
    uint64_t until_ns = process->header.anchor_ns;
    for (size_t i = 0; i < ledger->steps->steady.count; i++) {
        struct gpui_interval stretch = ledger->steps->steady.items[i];
        assert_in_range(stretch.start_ns, until_ns, stretch.end_ns);
        until_ns = stretch.end_ns;
        wall_ns += stretch.end_ns - stretch.start_ns;
    }
    assert_in_range(until_ns, process->header.anchor_ns + 1, process->end_ns);
    double sum_ns = ledger->idle_ns;
    for (int bucket = 0; bucket < GPUI_BUCKETS; bucket++) {
        assert_between(ledger->sums.bucket_ns[bucket], -1, wall_ns + 1);
        sum_ns += ledger->sums.bucket_ns[bucket];
    }
    assert_near(sum_ns, wall_ns, 1e-9);
}

TEST(every_ledger_sums_to_the_wall_time) {
    for (int number = 0; number < 2 * RUNS; number++) {
        struct gpui_reporter *reporter = reporter_of(open_run(random_run(number)), NULL);
        struct gpui_run *jobs = reporter->jobs;
        assert_true(jobs->job_processes.count);
        for (size_t i = 0; i < jobs->job_processes.count; i++) {
            struct gpui_report report = gpui_make_report(reporter, &jobs->job_processes.items[i]);
            expect_whole_ledger(&report);
            gpui_report_free(&report);
        }
    }
}

static char *merge(char *const *inputs, size_t count) {
    static int files;
    char *path = unit_path(unit_defer(free, gpui_format("merged-%d", files++)));
    gpui_processes processes = {0};
    assert_true(gpui_open_inputs(inputs, count, &processes));
    FILE *out = fopen(path, "wb");
    assert_non_null(out);
    assert_true(gpui_write_merged_file(out, &processes));
    assert_int_equal(fclose(out), 0);
    gpui_close_inputs(&processes);
    return path;
}

// Its traces in any order, one of them twice, and some merged beforehand.
static char *merge_at_random(const char *run) {
    const gpui_processes *processes = open_run(run);
    char *paths[MAX_FILES + 1] = {processes->items[unit_random(processes->count)]->path};
    size_t count = 1;
    for (size_t i = 0; i < processes->count; i++) {
        size_t place = unit_random(++count);
        paths[count - 1] = paths[place];
        paths[place] = processes->items[i]->path;
    }
    while (unit_random(2)) {
        size_t first = unit_random(count);
        paths[first] = merge(paths + first, count - first);
        count = first + 1;
    }
    return merge(paths, count);
}

static void expect_same_bytes(const char *one, const char *other) {
    FILE *files[] = {fopen(one, "rb"), fopen(other, "rb")};
    assert_non_null(files[0]);
    assert_non_null(files[1]);
    for (int byte = 0; files[0] && files[1] && byte != EOF;) {
        byte = getc(files[0]);
        assert_int_equal(byte, getc(files[1]));
    }
    for (size_t i = 0; i < GPUI_COUNT_OF(files); i++) {
        assert_int_equal(files[i] ? fclose(files[i]) : EOF, 0);
    }
}

TEST(merging_gives_the_same_bytes_in_any_order) {
    for (int number = 0; number < RUNS; number++) {
        const char *run = random_run(number);
        char *folder = unit_path(run);
        const char *in_order = merge(&folder, 1);
        expect_same_bytes(merge_at_random(run), in_order);
        expect_same_bytes(merge_at_random(run), in_order);
    }
}

static const char *json_of(const char *run) {
    char *text = NULL;
    size_t size = 0;
    struct gpui_json json = {.out = open_memstream(&text, &size)};
    gpui_report_groups groups = gpui_group_reports(reporter_of(open_run(run), NULL));
    gpui_json_groups(&json, &groups);
    for (size_t i = 0; i < groups.count; i++) {
        for (size_t j = 0; j < groups.items[i].job_processes.count; j++) {
            struct gpui_report report =
                gpui_make_report(groups.items[i].reporter, groups.items[i].job_processes.items[j]);
            struct gpui_sites sites = gpui_find_sites(report.profile, true);
            gpui_json_report(&json, &report, &sites);
            gpui_sites_free(&sites);
            gpui_report_free(&report);
        }
    }
    gpui_groups_free(&groups);
    assert_int_equal(fclose(json.out), 0);
    assert_says(text, "\"ledger\"");
    return unit_defer(free, text);
}

TEST(a_merged_file_reports_the_same_as_its_parts) {
    for (int number = 0; number < RUNS; number++) {
        const char *run = random_run(number);
        assert_string_equal(json_of(gpui_base_name(merge_at_random(run))), json_of(run));
    }
}
