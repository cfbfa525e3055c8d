// The suspect of an earlier slowdown is whoever else used most more of the job's cores.
#include "tests/unit/support/answers.h"
#include "tests/unit/support/trace_builder.h"
#include "tools/analysis/report/history_suspects.h"
#include "tools/analysis/report/recollection.h"

enum {
    LAUNCHER = 50,
    JOB = 100,
    WORKER = 101,
    WORKERS_CHILD = 102,
    TRACED = 200,
    UNTRACED = 300,
    SLOW_EPOCH = 1, // after a usual one
    CORES = 1 << 2,
};

static struct gpui_process *process_of(const gpui_processes *run, uint32_t pid) {
    size_t at = 0;
    while (run->items[at]->header.pid != pid) {
        at++;
    }
    return run->items[at];
}

// The tests write into it what a long run would have left.
static struct gpui_recollection *recollection_of(const gpui_processes *run, uint32_t pid) {
    struct gpui_process *process = process_of(run, pid);
    gpui_recollect(process);
    return process->recollection;
}

static struct gpui_epoch *slow_epoch_of(const gpui_processes *run, uint32_t pid) {
    return &recollection_of(run, pid)->history.epochs[SLOW_EPOCH];
}

static uint64_t share_of_epoch_ns(double share) {
    return (uint64_t)(share * (double)GPUI_FIRST_EPOCH_NS);
}

static void write_trace(uint32_t pid, uint32_t parent_pid) {
    struct trace *trace = trace_start("run", pid);
    trace->header.parent_pid = parent_pid;
    trace->header.alive_ns = START_NS + GPUI_SECOND;
    trace_finish(trace);
}

// The job, which samples the host, and another traced process that uses its cores by this share.
static const gpui_processes *stage(uint32_t parent_of_traced, double share) {
    write_trace(JOB, LAUNCHER);
    write_trace(TRACED, parent_of_traced);
    const gpui_processes *run = open_run("run");
    slow_epoch_of(run, JOB)->cores = CORES;
    slow_epoch_of(run, TRACED)->cores = CORES;
    slow_epoch_of(run, TRACED)->sums[GPUI_SUM_ON_CORE_NS] = share_of_epoch_ns(share);
    return run;
}

static void see(const gpui_processes *run, size_t place, uint64_t pid, uint64_t parent_pid,
                double share) {
    slow_epoch_of(run, JOB)->neighbours[place] =
        (struct gpui_epoch_neighbour){.pid = pid,
                                      .parent_pid = parent_pid,
                                      .on_core_ns = share_of_epoch_ns(share),
                                      .cores = CORES};
}

static uint64_t suspect_in(const gpui_processes *run) {
    struct gpui_past_query query = {
        .profile = &(struct gpui_profile){.process = process_of(run, JOB)},
        .history = &recollection_of(run, JOB)->history,
        .is_usual = (bool[GPUI_EPOCHS]){true},
        .stretch = &(struct gpui_slow_stretch){.first = SLOW_EPOCH, .end = SLOW_EPOCH + 1},
        .resource = GPUI_CORES};
    return gpui_find_past_suspect(&query, run).pid;
}

TEST(a_past_suspect_that_is_both_traced_and_seen_counts_once) {
    const gpui_processes *run = stage(1, 0.3);
    see(run, 0, TRACED, 1, 0.3);
    assert_int_equal(suspect_in(run), TRACED);
    see(run, 1, UNTRACED, 1, 0.4);
    assert_int_equal(suspect_in(run), UNTRACED);
}

TEST(the_jobs_own_processes_are_no_past_suspects) {
    const gpui_processes *run = stage(JOB, 0.9);
    struct gpui_recollection *job = recollection_of(run, JOB);
    job->descendants[job->descendant_count++] = WORKER;
    slow_epoch_of(run, JOB)->sums[GPUI_SUM_ON_CORE_NS] = share_of_epoch_ns(0.5);
    see(run, 0, LAUNCHER, 1, 0.9);
    see(run, 1, WORKER, 1, 0.9); // its parent has ended
    see(run, 2, WORKERS_CHILD, WORKER, 0.9);
    assert_int_equal(suspect_in(run), 0);
    see(run, 3, UNTRACED, 1, 0.2);
    assert_int_equal(suspect_in(run), UNTRACED);
}
