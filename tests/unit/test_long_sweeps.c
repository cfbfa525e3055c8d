// Culprits are right where the sampler's sweeps are seconds apart, and it misses most brief lives.
#include "tests/unit/support/scenario.h"

enum {
    LAUNCHER = SHELL, // of the job and of all its neighbours
    MAKE = NEIGHBOUR,
    DECOY = BYSTANDER,
    LATECOMER = 500,
    COMPILERS = 1000,
    JOBS = 14,
    TICKS_A_SECOND = 100,
    LONG_AGO = -500,
};

// Times are in seconds from the start of the job, which runs for two.
struct life {
    uint32_t pid;
    uint32_t parent_pid;
    const char *command;
    double born;
    double load;
    double reaped_load; // what it inherits from dead children
    uint64_t flags;
    uint64_t read_bytes;
};

static struct {
    struct trace *trace;
    double from; // these two: of the open sweep
    double to;
    double boot_lead;
} sampler;

static uint64_t time_ns(double seconds) {
    return (uint64_t)((double)START_NS + seconds * 1e9);
}

static struct gpui_span sweep_span(void) {
    return (struct gpui_span){time_ns(sampler.from), time_ns(sampler.to) - time_ns(sampler.from)};
}

static void write_event(unsigned kind, union gpui_fields fields) {
    fields.span = sweep_span();
    trace_event(sampler.trace, HOST_LANE, kind, fields);
}

static void begin_sweep(double from, double to, double unseen_load) {
    if (!sampler.trace) {
        sampler.trace = trace_start("shared", 60);
        sampler.trace->header.flags = GPUI_HOST_ONLY;
        sampler.trace->header.anchor_ns = time_ns(from);
    }
    sampler.from = from;
    sampler.to = to;
    struct gpui_host_signal host = {.cores = HOST_CORES,
                                    .unseen_ns = (uint64_t)(unseen_load * (to - from) * 1e9)};
    write_event(GPUI_SIGNAL,
                (union gpui_fields){.signal = {.type = GPUI_SIGNAL_HOST, .host = host}});
}

static void see(struct life life) {
    double lived = sampler.to - (life.born > sampler.from ? life.born : sampler.from);
    struct gpui_thread_sample thread = {.pid = life.pid,
                                        .tid = life.pid,
                                        .on_core_ns = (uint64_t)(life.load * lived * 1e9),
                                        .core = life.load > 1 ? GPUI_ANY_CORE : VICTIMS_CORE,
                                        .affinity = trace_text(sampler.trace, "0-7")};
    uint64_t own_ns = thread.on_core_ns;
    write_event(GPUI_HOST_THREAD, (union gpui_fields){.thread = thread});
    thread.on_core_ns = (uint64_t)(life.reaped_load * lived * 1e9);
    thread.core = GPUI_ANY_CORE;
    write_event(GPUI_HOST_THREAD, (union gpui_fields){.thread = thread});
    struct gpui_process_sample process = {
        .pid = life.pid,
        .own_pid = life.pid,
        .parent_pid = life.parent_pid ? life.parent_pid : LAUNCHER,
        .start_ticks = time_ns(life.born + sampler.boot_lead) / (GPUI_SECOND / TICKS_A_SECOND),
        .pid_namespace = GPUI_ROOT_PID_NAMESPACE,
        .on_core_ns = own_ns + thread.on_core_ns,
        .read_bytes = life.read_bytes,
        .flags = life.flags,
        .command = trace_text(sampler.trace, life.command ? life.command : "other"),
        .user = trace_text(sampler.trace, "me")};
    write_event(GPUI_HOST_PROCESS, (union gpui_fields){.process = process});
}

static void see_decoy(void) {
    see((struct life){.pid = DECOY, .born = LONG_AGO, .load = 0.5});
}

// It is older than the job.
static void see_launcher(double reaped_load, uint64_t read_bytes) {
    see((struct life){.pid = LAUNCHER,
                      .parent_pid = 1,
                      .born = -999.5 - sampler.boot_lead,
                      .reaped_load = reaped_load,
                      .read_bytes = read_bytes});
}

// Each is under a shell and a driver of its own.
static void see_compilers(uint32_t parent_pid, uint32_t first_pid, double age) {
    for (uint32_t pid = first_pid; pid < first_pid + 3 * JOBS; pid += 3) {
        double born = sampler.to - age;
        see((struct life){
            .pid = pid, .parent_pid = parent_pid, .command = "/bin/sh", .born = born});
        see((struct life){.pid = pid + 1, .parent_pid = pid, .command = "gcc", .born = born});
        see((struct life){.pid = pid + 2, .parent_pid = pid + 1, .born = born, .load = 0.5});
    }
}

static const struct gpui_finding *find(struct job_options options, struct step step,
                                       const char *cause) {
    trace_finish(sampler.trace);
    sampler.trace = NULL;
    sampler.boot_lead = 0;
    struct thread *thread = job_start(options);
    thread->job->trace->header.parent_pid = LAUNCHER;
    finish_steps(thread, step);
    return finding_of(&report_of("shared", VICTIM)->findings, cause);
}

static const struct gpui_finding *wait_for_cores(void) {
    struct job_options options = victim_on(NULL);
    options.on_core = core_turns(0, 2);
    options.affinity = "0-7";
    return find(options, (struct step){.compute_ns = 7 * GPUI_MS}, "cpu-wait");
}

static void see_make(double born) {
    see((struct life){.pid = MAKE, .command = "make", .born = born});
}

TEST(a_build_with_long_compilations_is_one_culprit_and_clears_the_decoy) {
    begin_sweep(-1, 3, 0);
    see_decoy();
    see_make(LONG_AGO);
    see_compilers(MAKE, COMPILERS, 20);
    assert_culprit(wait_for_cores(), MAKE);
}

TEST(old_children_of_a_supervisor_are_jobs_of_their_own) {
    begin_sweep(-1, 3, 0);
    see((struct life){.pid = MAKE, .command = "supervisord", .born = LONG_AGO});
    for (uint32_t i = 0; i < 5; i++) {
        see((struct life){
            .pid = COMPILERS + i, .parent_pid = MAKE, .born = -400, .load = i ? 1e-4 : 0.5});
    }
    assert_culprit(wait_for_cores(), COMPILERS);
}

TEST(a_build_is_named_by_its_pid_where_the_cut_does_not_describe_it) {
    begin_sweep(-1, 3, 0);
    see_compilers(MAKE, COMPILERS, 20);
    assert_culprit(wait_for_cores(), MAKE);
}

TEST(compilers_that_no_sweep_met_go_to_the_build_that_is_seen_later) {
    begin_sweep(-1, 5, 6);
    see_decoy();
    see_make(-0.5);
    see_compilers(MAKE, COMPILERS, 0.3);
    assert_suspect(wait_for_cores(), MAKE);
    assert_false(has_note(notes_of(report_of("shared", VICTIM)), "hidden-processes"));
}

TEST(what_the_launcher_inherits_goes_to_the_build_that_was_seen_before) {
    begin_sweep(-2, -1, 0);
    see_make(-1.5);
    see_compilers(MAKE, COMPILERS, 0.3);
    begin_sweep(-1, 5, 0);
    see_decoy();
    see_launcher(6, 0);
    assert_suspect(wait_for_cores(), MAKE);
}

TEST(a_build_is_suspected_after_the_last_sweep) {
    begin_sweep(-2, 0.1, 0);
    see_decoy();
    see_make(-1.5);
    see_compilers(MAKE, COMPILERS, 0.3);
    assert_suspect(wait_for_cores(), MAKE);
}

TEST(nobody_stands_in_for_a_neighbour_that_no_sweep_met) {
    begin_sweep(-1, 5, 0);
    see_decoy();
    see_launcher(6, 0);
    assert_culprit(wait_for_cores(), NOBODY);
}

static void expect_latecomer_spared(double boot_lead) {
    sampler.boot_lead = boot_lead;
    begin_sweep(-1, 7, 0);
    see((struct life){.pid = NEIGHBOUR, .born = LONG_AGO, .load = 4});
    see((struct life){.pid = LATECOMER, .born = 3, .load = 7});
    see((struct life){.pid = LATECOMER + 1, .born = 6.9, .load = 0.01});
    assert_culprit(wait_for_cores(), NEIGHBOUR);
}

TEST(a_process_is_not_blamed_for_the_time_before_its_birth) {
    expect_latecomer_spared(0);
}

TEST(births_are_placed_where_the_boot_clock_is_ahead) {
    expect_latecomer_spared(3600);
}

TEST(a_shell_that_only_waits_does_not_stand_for_its_children) {
    begin_sweep(-1, 3, 0);
    see((struct life){.pid = NEIGHBOUR, .command = "-bash", .born = -2});
    for (uint32_t pid = COMPILERS; pid < COMPILERS + 7; pid++) {
        see((struct life){.pid = pid,
                          .parent_pid = NEIGHBOUR,
                          .born = -2,
                          .load = 1,
                          .flags = GPUI_PROCESS_FORKED});
    }
    const struct gpui_finding *finding = wait_for_cores();
    assert_int_equal(finding->culprits.count, 7);
    assert_between(finding->culprits.items->host_process->pid, COMPILERS, COMPILERS + 6);
}

TEST(a_build_stands_out_from_the_other_commands_of_its_shell) {
    const uint32_t shell = 70;
    begin_sweep(-4, -3, 0);
    for (uint32_t pid = 80; pid < 85; pid++) {
        see((struct life){.pid = pid, .parent_pid = shell, .born = -3.5, .load = 0.1});
    }
    begin_sweep(-3, 3, 0);
    see((struct life){.pid = shell, .command = "bash", .born = LONG_AGO});
    see((struct life){.pid = MAKE, .parent_pid = shell, .command = "make", .born = -2});
    see_compilers(MAKE, COMPILERS, 4);
    assert_culprit(wait_for_cores(), MAKE);
}

static const struct gpui_finding *wait_for_disk(void) {
    struct gpui_disk_signal disk = {.name = trace_text(sampler.trace, JOBS_DISK),
                                    .read_bytes = (uint64_t)(sampler.to - sampler.from) * 200 * MB};
    write_event(GPUI_SIGNAL,
                (union gpui_fields){.signal = {.type = GPUI_SIGNAL_DISK, .disk = disk}});
    return find(victim_on(NULL), (struct step){.read_ns = 15 * GPUI_MS, .read_bytes = MB},
                "disk-wait");
}

TEST(a_reader_is_suspected_at_its_first_look_which_has_no_counts) {
    begin_sweep(-1, 3, 0);
    see_decoy();
    see((struct life){.pid = NEIGHBOUR, .born = -0.5, .load = 0.05});
    assert_suspect(wait_for_disk(), NEIGHBOUR);
}

TEST(a_newcomer_that_hardly_runs_is_not_suspected_of_reading) {
    begin_sweep(-1, 3, 0);
    see((struct life){.pid = LATECOMER, .born = -0.5, .load = 0.001});
    see((struct life){.pid = NEIGHBOUR, .born = -0.5, .load = 0.05});
    const struct gpui_finding *finding = wait_for_disk();
    assert_suspect(finding, NEIGHBOUR);
    assert_int_equal(finding->culprits.count, 1);
}

TEST(births_are_placed_where_the_boot_clock_has_fallen_behind_in_weeks) {
    double weeks = 3e6;
    sampler.boot_lead = -100;
    begin_sweep(weeks - 1, weeks, 0);
    see((struct life){.pid = NEIGHBOUR, .born = weeks - 0.1, .load = 0.5});
    wait_for_cores();
    struct gpui_process_table table =
        gpui_read_process_table(report_of("shared", VICTIM)->profile, open_run("shared"),
                                (struct gpui_interval){time_ns(weeks - 1), time_ns(weeks)});
    uint64_t born_ns = gpui_process_by_pid(&table, table.traces.items, NEIGHBOUR)->born_ns;
    gpui_process_table_free(&table);
    assert_between(born_ns, time_ns(weeks - 0.2), time_ns(weeks));
}

TEST(a_dead_readers_traffic_is_not_its_launchers) {
    begin_sweep(-2, -1, 0);
    see((struct life){.pid = NEIGHBOUR, .born = -9, .load = 0.05, .read_bytes = 130 * MB});
    begin_sweep(-1, 3, 0);
    see_decoy();
    see_launcher(0.05, 500 * MB);
    assert_suspect(wait_for_disk(), NEIGHBOUR);
}

TEST(a_poller_is_suspected_from_its_first_look_until_the_sweep_that_misses_it) {
    begin_sweep(-2, 0.5, 0);
    see((struct life){.pid = NEIGHBOUR, .command = "nvidia-smi -lms 1", .born = -1, .load = 1});
    begin_sweep(0.5, 4, 0);
    see_decoy();
    trace_finish(sampler.trace);
    sampler.trace = NULL;
    struct thread *thread = job_start(victim_on(NULL));
    while (elapsed_ns(thread) < RUN_NS) {
        take_step(thread, (struct step){.allocate_ns = 100 * GPUI_US + unit_random(3 * GPUI_MS)});
    }
    job_finish(thread);
    assert_suspect(sole_finding(&report_of("shared", VICTIM)->findings, "driver-lock", 0.8),
                   NEIGHBOUR);
}
