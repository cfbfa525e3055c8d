// A sleep for what another holds is followed to that holder, and no other sleep is.
#include <string.h>

#include "tests/unit/support/scenario.h"

#define KERNEL_NS (1300 * GPUI_US)
#define WAIT_NS (4430 * GPUI_US)
#define SLOWDOWN (1 + (double)WAIT_NS / (KERNEL_NS + ROUND_TRIP_NS))

enum {
    PARENT = VICTIM - 20,
    CHILD = VICTIM + 20,
    OTHER_THREAD = VICTIM + 30,
};

static const struct lock cache_lock = {
    GPUI_LOCK_FILE, .on = "/cache/lock",
    .holder = {NEIGHBOUR, .name = "python compile.py", .state = 'S', .wait = GPUI_WAIT_TIMER}};

static const struct lock gil = {
    GPUI_LOCK_GIL,
    .holder = {VICTIM, OTHER_THREAD, .name = "checkpoint",
               .python_stack =
                   "dumps /usr/lib/python3.12/json/__init__.py:231; save /w/job.py:40"}};

static const struct gpui_report *wait_each_step(struct job_options options, const struct lock *lock,
                                                uint64_t wait_ns) {
    struct thread *thread = job_start(options);
    while (elapsed_ns(thread) < RUN_NS) {
        wait_for_lock(thread, wait_ns, lock);
        plain_step(thread, "work", 1, KERNEL_NS);
    }
    job_finish(thread);
    return report_of("shared", VICTIM);
}

static const struct gpui_report *wait_for(const struct lock *lock) {
    return wait_each_step(victim_on(&quiet_host), lock, WAIT_NS);
}

static const struct gpui_finding *expect_loss(const struct gpui_report *report, double truth) {
    const struct gpui_loss *loss = &report->episodes.loss;
    assert_near(gpui_slowdown(loss, loss->lost_ns), truth, 0.08);
    assert_between(truth, gpui_slowdown(loss, loss->least_ns), gpui_slowdown(loss, loss->most_ns));
    return sole_finding(&report->findings, "lock-wait", 0.9 * (1 - 1 / truth));
}

static void expect_no_loss(const struct gpui_report *report) {
    assert_no_finding(&report->findings);
    assert_int_equal(report->episodes.list.count, 0);
}

TEST(a_file_lock_has_its_holder_and_its_cost_from_one_run) {
    const struct gpui_report *report = wait_for(&cache_lock);
    const struct gpui_finding *finding = expect_loss(report, SLOWDOWN);
    assert_culprit(finding, NEIGHBOUR);
    assert_near(report->alone_ns, KERNEL_NS, 0.08);
    const struct gpui_explanation *words = words_of(finding);
    assert_says(words->evidence, "a file lock (/cache/lock)");
    assert_says(words->evidence, "python compile.py (pid 300), which was sleeping by the clock");
    assert_omits(words->advice, "kill");
    assert_null(words->action);
    run_steps(alone_on(&quiet_host), (struct step){.kernel_ns = KERNEL_NS});
    assert_culprit(sole_finding(&comparison_of(VICTIM)->findings, "lock-wait", 0.95), NEIGHBOUR);
}

TEST(the_same_at_the_light_level_and_with_no_samples_of_the_host) {
    struct job_options options = victim_on(NULL);
    options.light = true;
    assert_culprit(expect_loss(wait_each_step(options, &cache_lock, WAIT_NS), SLOWDOWN), NEIGHBOUR);
}

TEST(the_holder_of_the_gil_is_a_thread_with_its_line) {
    const struct gpui_finding *finding = expect_loss(wait_for(&gil), SLOWDOWN);
    assert_culprit(finding, VICTIM);
    assert_int_equal(finding->culprits.items->host_process->tid, OTHER_THREAD);
    assert_string_equal(finding->culprits.items->host_process->thread, "checkpoint");
    assert_says(words_of(finding)->evidence, "running at job.py:40, in save");
}

// The holder launches too, after each wait that it causes.
static const struct gpui_report *share_gil_with_launcher(unsigned steps) {
    struct thread *thread = job_start(victim_on(&quiet_host));
    struct thread *other = job_add_thread(thread, 3, 1);
    struct lock lock = {GPUI_LOCK_GIL, .holder = {VICTIM, VICTIM + 1, .name = "averaging"}};
    while (elapsed_ns(thread) < RUN_NS) {
        for (unsigned step = 0; step < steps; step++) {
            plain_step(thread, "work", 1, KERNEL_NS);
        }
        sleep_for(other, thread->now_ns - other->now_ns);
        for (unsigned step = 0; step < steps; step += 4) {
            launch(other, "average", GPUI_US);
        }
        compute(other, steps * WAIT_NS);
        wait_for_lock(thread, other->now_ns - thread->now_ns, &lock);
    }
    job_finish(thread);
    return report_of("shared", VICTIM);
}

TEST(a_thread_that_launches_too_is_a_culprit_while_it_does_other_work) {
    assert_culprit(sole_finding(&share_gil_with_launcher(20)->findings, "lock-wait", 0.6), VICTIM);
}

TEST(but_not_where_it_has_a_short_turn_in_each_step) {
    expect_no_loss(share_gil_with_launcher(1));
}

TEST(a_little_waiting_for_the_gil_is_usual) {
    expect_no_loss(wait_each_step(victim_on(&quiet_host), &gil, 70 * GPUI_US));
}

TEST(a_chain_ends_at_its_root) {
    struct lock pipe = {
        GPUI_LOCK_FULL_PIPE, .on = "standard output",
        .holder = {CHILD, 0, VICTIM, .name = "tee", .state = 'S', .awaits = &cache_lock}};
    const struct gpui_finding *finding = expect_loss(wait_for(&pipe), SLOWDOWN);
    assert_culprit(finding, NEIGHBOUR);
    assert_says(words_of(finding)->evidence,
                "its child tee (pid 220), which was itself waiting for a file lock (/cache/lock)");
}

static const struct gpui_report *wait_in_circle(uint64_t wait_ns) {
    static const struct lock back = {GPUI_LOCK_FILE, .on = "/b", .holder = {VICTIM, .name = "job"}};
    static const struct lock there = {
        GPUI_LOCK_FILE, .on = "/a",
        .holder = {NEIGHBOUR, .name = "a", .state = 'S', .awaits = &back}};
    return wait_each_step(victim_on(&quiet_host), &there, wait_ns);
}

TEST(a_circle_is_told_where_the_job_stands_still) {
    const struct gpui_finding *finding =
        finding_of(&wait_in_circle(150 * GPUI_MS)->findings, "lock-wait");
    assert_culprit(finding, NEIGHBOUR);
    assert_says(words_of(finding)->evidence, "circle");
}

TEST(a_holder_that_has_just_let_go_makes_no_circle) {
    assert_omits(words_of(expect_loss(wait_in_circle(WAIT_NS), SLOWDOWN))->evidence, "circle");
}

TEST(a_holder_that_is_not_seen_is_not_named) {
    struct lock hidden = {GPUI_LOCK_FILE, .on = "/cache/lock"};
    assert_culprit(expect_loss(wait_for(&hidden), SLOWDOWN), NOBODY);
}

TEST(nor_is_one_whose_lock_file_outlasted_the_wait) {
    struct lock suspected = cache_lock;
    suspected.flags = GPUI_LOCK_POLLED | GPUI_HOLDER_GUESSED;
    struct lock refuted = {GPUI_LOCK_FILE, .flags = GPUI_LOCK_POLLED | GPUI_HOLDER_REFUTED};
    struct thread *thread = job_start(victim_on(&quiet_host));
    while (elapsed_ns(thread) < RUN_NS) {
        wait_for_lock(thread, WAIT_NS, elapsed_ns(thread) < RUN_NS / 2 ? &suspected : &refuted);
        plain_step(thread, "work", 1, KERNEL_NS);
    }
    job_finish(thread);
    assert_culprit(expect_loss(report_of("shared", VICTIM), SLOWDOWN), NOBODY);
}

static void expect_hidden_wait(bool light) {
    struct job_options options = victim_on(&quiet_host);
    options.light = light;
    struct thread *thread = job_start(options);
    while (elapsed_ns(thread) < RUN_NS) {
        compute(thread, 2100 * GPUI_US);
        launch(thread, "work", 5 * GPUI_MS);
        wait_for_lock(thread, WAIT_NS, &cache_lock);
        synchronize(thread);
    }
    job_finish(thread);
    expect_no_loss(report_of("shared", VICTIM));
}

TEST(a_wait_while_the_gpu_works_costs_nothing) {
    expect_hidden_wait(false);
}

TEST(a_wait_while_the_gpu_works_costs_nothing_at_the_light_level) {
    expect_hidden_wait(true);
}

TEST(one_long_wait_is_an_episode_and_colours_no_other_sleep) {
    struct thread *thread = job_start(victim_on(&quiet_host));
    for (int step = 0; step < 600; step++) {
        wait_for_lock(thread, step == 400 ? 800 * GPUI_MS : 0, &cache_lock);
        block_on(thread, WAIT_NS, GPUI_WAIT_PARTNER, NULL);
        plain_step(thread, "work", 1, KERNEL_NS);
    }
    job_finish(thread);
    const struct gpui_episodes *episodes = &report_of("shared", VICTIM)->episodes;
    assert_int_equal(episodes->list.count, 1);
    assert_near(episodes->loss.lost_ns, 800 * GPUI_MS, 0.08);
    assert_culprit(sole_finding(&episodes->list.items->assessment.findings, "lock-wait", 0.9),
                   NEIGHBOUR);
}

static const struct gpui_report *read_from(enum gpui_lock kind, struct holder writer) {
    writer.name = "feed";
    return wait_for(&(struct lock){kind, .holder = writer});
}

TEST(a_slow_writer_of_a_pipe_is_a_culprit) {
    struct holder writer = {CHILD, 0, VICTIM, .state = 'S', .wait = GPUI_WAIT_TIMER};
    const struct gpui_report *report = read_from(GPUI_LOCK_EMPTY_PIPE, writer);
    assert_culprit(expect_loss(report, SLOWDOWN), CHILD);
}

// The job has half of its core, and its waits for the writer take these times in turn.
static const struct gpui_finding *read_on_crowded_core(enum gpui_lock kind,
                                                       const uint64_t waits_ms[3]) {
    struct lock pipe = {
        kind, .holder = {NEIGHBOUR, .name = "feed", .state = 'S', .wait = GPUI_WAIT_TIMER}};
    struct job_options options = victim_on(&quiet_host);
    options.on_core = (struct turns){.turn_ns = 100 * GPUI_US, .job_processes = 2};
    struct thread *thread = job_start(options);
    for (unsigned step = 0; elapsed_ns(thread) < RUN_NS; step++) {
        wait_for_lock(thread, waits_ms[step % 3] * GPUI_MS, &pipe);
        plain_step(thread, "work", 1, KERNEL_NS);
    }
    job_finish(thread);
    const gpui_findings *findings = &report_of("shared", VICTIM)->findings;
    for (size_t i = 0; i < findings->count; i++) {
        if (strcmp(findings->items[i].cause->name, "lock-wait") == 0) {
            return &findings->items[i];
        }
    }
    return NULL;
}

TEST(a_steady_writer_that_is_late_for_want_of_a_core_is_still_a_culprit) {
    const struct gpui_finding *finding =
        read_on_crowded_core(GPUI_LOCK_EMPTY_PIPE, (uint64_t[]){8, 8, 16});
    assert_non_null(finding);
    assert_culprit(finding, NEIGHBOUR);
}

TEST(so_is_the_holder_of_a_semaphore_that_is_free_in_some_steps) {
    assert_non_null(read_on_crowded_core(GPUI_LOCK_SHARED_SEMAPHORE, (uint64_t[]){0, 0, 20}));
}

TEST(one_that_sends_at_random_times_is_none) {
    assert_null(read_on_crowded_core(GPUI_LOCK_EMPTY_PIPE, (uint64_t[]){1, 6, 25}));
}

TEST(a_busy_worker_is_a_loader) {
    expect_no_loss(read_from(GPUI_LOCK_EMPTY_PIPE,
                             (struct holder){CHILD, 0, VICTIM, GPUI_PROCESS_FORKED, .state = 'R'}));
}

// Over the loopback. The server is at work in so many of five waits, and else sleeps.
static const struct gpui_report *ask_server(unsigned working) {
    struct lock asleep = {GPUI_LOCK_SOCKET,
                          GPUI_LOCK_CLIENT,
                          GPUI_WAIT_NETWORK,
                          "127.0.0.1 port 80",
                          {NEIGHBOUR, .name = "server", .state = 'S', .wait = GPUI_WAIT_TIMER}};
    struct lock at_work = asleep;
    at_work.holder = (struct holder){NEIGHBOUR, .name = "server", .state = 'R'};
    struct thread *thread = job_start(victim_on(&quiet_host));
    for (unsigned step = 0; elapsed_ns(thread) < RUN_NS; step++) {
        wait_for_lock(thread, WAIT_NS, step % 5 < working ? &at_work : &asleep);
        plain_step(thread, "work", 1, KERNEL_NS);
    }
    job_finish(thread);
    return report_of("shared", VICTIM);
}

TEST(a_local_server_that_works_through_the_waits_is_a_culprit) {
    assert_culprit(expect_loss(ask_server(5), SLOWDOWN), NEIGHBOUR);
}

TEST(one_that_runs_only_to_pass_answers_on_is_none) {
    const gpui_findings *findings = &ask_server(1)->findings;
    assert_int_equal(findings->count, 1);
    assert_string_equal(findings->items[0].cause->name, "network-wait");
}

TEST(a_writer_with_nothing_to_do_is_no_culprit) {
    expect_no_loss(read_from(GPUI_LOCK_SOCKET,
                             (struct holder){NEIGHBOUR, .state = 'S', .wait = GPUI_WAIT_REQUEST}));
}

TEST(the_parent_that_hands_it_work_is_no_culprit) {
    struct host host = {.launcher_pid = PARENT,
                        .residents = {{.pid = PARENT, .core = 7, .load = 1}}};
    struct lock pipe = {GPUI_LOCK_EMPTY_PIPE, .holder = {.pid = PARENT}};
    expect_no_loss(wait_each_step(victim_on(&host), &pipe, WAIT_NS));
}

TEST(a_busy_thread_is_no_loader_while_the_job_waits_for_another_process) {
    struct lock pipe = {GPUI_LOCK_EMPTY_PIPE, .holder = {NEIGHBOUR, .name = "feed", .state = 'S',
                                                         .wait = GPUI_WAIT_INPUT}};
    struct thread *thread = job_start(victim_on(&quiet_host));
    compute(job_add_thread(thread, 3, 0), RUN_NS);
    while (elapsed_ns(thread) < RUN_NS) {
        wait_for_lock(thread, WAIT_NS, &pipe);
        plain_step(thread, "work", 1, KERNEL_NS);
    }
    job_finish(thread);
    assert_near(bucket_per_step(report_of("shared", VICTIM), GPUI_BUCKET_ASLEEP), WAIT_NS, 0.05);
}

// The job waits for the first worker, which loads for this long after it got the lock.
static const struct gpui_report *load_behind_lock(bool awaits_the_locked) {
    struct thread *thread = job_start(victim_on(&quiet_host));
    struct thread *locked = job_add_thread(thread, 3, 0);
    struct thread *other = job_add_thread(thread, 4, 0);
    locked->worker_pid = CHILD;
    other->worker_pid = CHILD + 1;
    while (elapsed_ns(thread) < RUN_NS) {
        wait_for_lock(locked, WAIT_NS, &cache_lock);
        compute(locked, KERNEL_NS);
        (awaits_the_locked ? sleep_for : compute)(other, WAIT_NS + KERNEL_NS);
        wait_for_thread(thread, locked);
        plain_step(thread, "work", 1, KERNEL_NS);
    }
    job_finish(thread);
    return report_of("shared", VICTIM);
}

TEST(a_wait_for_a_worker_is_followed_to_its_lock) {
    const struct gpui_finding *finding = expect_loss(load_behind_lock(true), SLOWDOWN);
    assert_culprit(finding, NEIGHBOUR);
    assert_says(words_of(finding)->evidence, "worker of its own");
}

TEST(but_not_where_another_worker_is_busy_all_that_time) {
    expect_no_loss(load_behind_lock(false));
}

static const struct gpui_finding *wait_for_python_lock(int busy_threads) {
    struct thread *thread = job_start(victim_on(&quiet_host));
    for (int i = 0; i < busy_threads; i++) {
        struct thread *busy = job_add_thread(thread, 3 + (uint64_t)i, 0);
        busy->python_stack = "save /w/job.py:40";
        compute(busy, RUN_NS);
    }
    while (elapsed_ns(thread) < RUN_NS) {
        wait_for_lock(thread, WAIT_NS, &(struct lock){.kind = GPUI_LOCK_PYTHON});
        plain_step(thread, "work", 1, KERNEL_NS);
    }
    job_finish(thread);
    return expect_loss(report_of("shared", VICTIM), SLOWDOWN);
}

TEST(the_only_thread_at_work_is_suspected_of_a_lock_with_no_owner) {
    const struct gpui_finding *finding = wait_for_python_lock(1);
    assert_suspect(finding, VICTIM);
    assert_int_equal(finding->culprits.items->host_process->tid, VICTIM + 1);
}

TEST(of_two_such_threads_none_is) {
    assert_culprit(wait_for_python_lock(2), NOBODY);
}

TEST(but_one_whose_line_goes_with_the_waits_is) {
    struct thread *thread = job_start(victim_on(&quiet_host));
    struct thread *bystander = job_add_thread(thread, 3, 0);
    struct thread *holder = job_add_thread(thread, 4, 0);
    bystander->python_stack = "count /w/job.py:70";
    compute(bystander, RUN_NS);
    while (elapsed_ns(thread) < RUN_NS) {
        holder->python_stack = "save /w/job.py:40";
        compute(holder, WAIT_NS);
        wait_for_lock(thread, WAIT_NS, &(struct lock){.kind = GPUI_LOCK_PYTHON});
        plain_step(thread, "work", 1, KERNEL_NS);
        holder->python_stack = "prepare /w/job.py:30";
        compute(holder, thread->now_ns - holder->now_ns);
    }
    job_finish(thread);
    const struct gpui_finding *finding = expect_loss(report_of("shared", VICTIM), SLOWDOWN);
    assert_suspect(finding, VICTIM);
    assert_int_equal(finding->culprits.items->host_process->tid, VICTIM + 2);
}

static const struct gpui_report *wait_at_queue(const char *stack) {
    struct thread *thread = job_start(victim_on(&quiet_host));
    struct thread *other = job_add_thread(thread, 3, 0);
    other->python_stack = "save /w/job.py:40";
    compute(other, RUN_NS);
    while (elapsed_ns(thread) < RUN_NS) {
        thread->python_stack = stack;
        block_on(thread, WAIT_NS, GPUI_WAIT_PARTNER, NULL);
        thread->python_stack = NULL;
        plain_step(thread, "work", 1, KERNEL_NS);
    }
    job_finish(thread);
    return report_of("shared", VICTIM);
}

TEST(a_full_queue_has_its_consumer_for_a_suspect) {
    const struct gpui_report *report =
        wait_at_queue("Condition.wait /usr/lib/python3.12/threading.py:355; Queue.put "
                      "/usr/lib/python3.12/queue.py:140; main /w/job.py:9");
    assert_suspect(expect_loss(report, SLOWDOWN), VICTIM);
}

TEST(an_empty_queue_is_a_wait_for_a_loader) {
    expect_no_loss(wait_at_queue("Condition.wait /usr/lib/python3.12/threading.py:355; Queue.get "
                                 "/usr/lib/python3.12/queue.py:171; main /w/job.py:9"));
}

#define IN_PUT "Condition.wait /lib/threading.py:355; Queue.put /lib/queue.py:140; main /w/job.py:9"
#define IN_JOIN "Thread.join /lib/threading.py:1149; main /w/job.py:9"
#define IN_RESULT                                                                                  \
    "Condition.wait /lib/threading.py:355; Future.result /lib/concurrent/futures/_base.py:451; "   \
    "main /w/job.py:9"
#define IN_TASK "save /w/job.py:40; _WorkItem.run /lib/concurrent/futures/thread.py:58"

TEST(a_suspect_that_is_held_up_itself_is_followed_to_the_root) {
    struct thread *thread = job_start(victim_on(&quiet_host));
    struct thread *consumer = job_add_thread(thread, 3, 0);
    consumer->python_stack = "save /w/job.py:40";
    wait_for_lock(consumer, RUN_NS, &cache_lock);
    while (elapsed_ns(thread) < RUN_NS) {
        thread->python_stack = IN_PUT;
        block_on(thread, WAIT_NS, GPUI_WAIT_PARTNER, NULL);
        thread->python_stack = NULL;
        plain_step(thread, "work", 1, KERNEL_NS);
    }
    job_finish(thread);
    assert_suspect(expect_loss(report_of("shared", VICTIM), SLOWDOWN), NEIGHBOUR);
}

struct task {
    const char *waits_at;
    const char *works_at;
    unsigned steps; // from one wait to the next
    bool has_own_thread;
};

static const struct gpui_report *await_task(struct task task) {
    struct thread *thread = job_start(victim_on(&quiet_host));
    struct thread *other = job_add_thread(thread, 3, 0);
    other->python_stack = task.works_at;
    while (elapsed_ns(thread) < RUN_NS) {
        for (unsigned step = 0; step < task.steps; step++) {
            plain_step(thread, "work", 1, KERNEL_NS);
        }
        compute(other, thread->now_ns - other->now_ns + task.steps * WAIT_NS);
        thread->python_stack = task.waits_at;
        wait_for_thread(thread, other);
        thread->python_stack = NULL;
        if (task.has_own_thread) {
            job_replace_thread(other, 0);
        }
    }
    job_finish(thread);
    return report_of("shared", VICTIM);
}

TEST(a_task_that_is_awaited_now_and_then_holds_the_job_up) {
    const struct gpui_report *report = await_task((struct task){IN_RESULT, IN_TASK, 20, false});
    assert_suspect(sole_finding(&report->findings, "lock-wait", 0.6), VICTIM);
}

TEST(one_that_is_awaited_in_each_step_is_a_loader) {
    expect_no_loss(await_task((struct task){IN_RESULT, IN_TASK, 1, false}));
}

TEST(of_a_series_of_joined_threads_the_first_stands_for_all) {
    const struct gpui_report *report =
        await_task((struct task){IN_JOIN, "save /w/job.py:40", 20, true});
    const struct gpui_finding *finding = sole_finding(&report->findings, "lock-wait", 0.6);
    assert_suspect(finding, VICTIM);
    assert_int_equal(finding->culprits.count, 1);
}

TEST(a_thread_that_goes_on_was_not_the_one_joined) {
    expect_no_loss(await_task((struct task){IN_JOIN, "count /w/job.py:70", 20, false}));
}

#define IN_WAIT "Condition.wait /lib/threading.py:355; "
#define IN_EVENT IN_WAIT "Event.wait /lib/threading.py:655; "
#define IN_MAIN "main /w/job.py:9"
#define IN_GET IN_WAIT "Queue.get /lib/queue.py:171; " IN_MAIN
#define IN_POOL IN_EVENT "ApplyResult.wait /lib/multiprocessing/pool.py:765; " IN_MAIN

enum partner {
    NO_PARTNER,
    SLEEPING_THREAD,
    BUSY_WORKER,
};

struct crowded_wait {
    const char *waits_at;
    enum partner partner;
    bool has_limit;
    bool works_on_demand; // the starved thread; else all the time
    const char *works_at;
};

// One of the job's threads has half of its core.
static const struct gpui_report *wait_beside_starved_thread(struct crowded_wait wait) {
    struct host host = {.residents = {{.pid = NEIGHBOUR, .core = 3, .load = 0.5}}};
    struct thread *thread = job_start(victim_on(&host));
    struct thread *starved = job_add_thread(thread, 3, 0);
    struct thread *partner = job_add_thread(thread, 4, 0);
    starved->on_core = core_turns(0, 2);
    starved->python_stack = wait.works_at ? wait.works_at : "count /w/job.py:70";
    partner->worker_pid = wait.partner == BUSY_WORKER ? CHILD : 0;
    partner->python_stack = "tick /w/job.py:50";
    struct lock sleep = {.flags = wait.has_limit ? GPUI_WAIT_HAS_LIMIT : 0};
    while (elapsed_ns(thread) < RUN_NS) {
        if (wait.works_on_demand) {
            wait_for_thread(starved, thread);
            compute(starved, 2 * WAIT_NS);
        }
        thread->python_stack = wait.waits_at;
        wait_for_lock(thread, wait.works_on_demand ? starved->now_ns - thread->now_ns : 4 * WAIT_NS,
                      &sleep);
        thread->python_stack = NULL;
        plain_step(thread, "work", 1, 3 * KERNEL_NS);
        if (wait.partner) {
            compute(partner, 50 * GPUI_US);
            uint64_t left_ns = thread->now_ns - partner->now_ns;
            compute(partner, wait.partner == BUSY_WORKER ? left_ns : 0);
            block_on(partner, thread->now_ns - partner->now_ns, GPUI_WAIT_TIMER, NULL);
        }
    }
    compute(starved, wait.works_on_demand ? 0 : RUN_NS / 2);
    job_finish(thread);
    return report_of("shared", VICTIM);
}

static const struct gpui_finding *expect_starved_loader(struct crowded_wait wait) {
    return sole_finding(&wait_beside_starved_thread(wait)->findings, "cpu-wait", 0.3);
}

TEST(a_starved_thread_is_no_loader_where_another_accounts_for_an_event) {
    expect_no_loss(wait_beside_starved_thread(
        (struct crowded_wait){IN_EVENT IN_MAIN, .partner = SLEEPING_THREAD}));
}

TEST(nor_where_the_event_may_time_out) {
    expect_no_loss(
        wait_beside_starved_thread((struct crowded_wait){IN_EVENT IN_MAIN, .has_limit = true}));
}

TEST(nor_while_the_job_waits_for_a_pool_of_processes) {
    expect_no_loss(
        wait_beside_starved_thread((struct crowded_wait){IN_POOL, .partner = BUSY_WORKER}));
}

TEST(nor_while_it_waits_for_their_future) {
    expect_no_loss(
        wait_beside_starved_thread((struct crowded_wait){IN_RESULT, .partner = BUSY_WORKER}));
}

TEST(a_starved_thread_whose_work_goes_with_the_events_is_a_loader) {
    assert_culprit(expect_starved_loader((struct crowded_wait){IN_EVENT IN_MAIN, SLEEPING_THREAD,
                                                               .works_on_demand = true}),
                   NEIGHBOUR);
}

TEST(so_is_the_only_one_that_can_fill_a_queue) {
    assert_culprit(expect_starved_loader((struct crowded_wait){.waits_at = IN_GET}), NEIGHBOUR);
}

TEST(so_is_the_pin_memory_thread_of_a_data_loader) {
    struct crowded_wait wait = {
        IN_WAIT "Queue.get /lib/queue.py:171; _try_get_data /lib/torch/utils/data/dataloader.py:9",
        SLEEPING_THREAD, .works_at = "pin_memory /lib/torch/utils/data/_utils/pin_memory.py:64"};
    assert_culprit(expect_starved_loader(wait), NEIGHBOUR);
}

TEST(where_another_may_fill_the_queue_the_neighbour_is_only_suspected) {
    assert_suspect(expect_starved_loader((struct crowded_wait){IN_GET, .partner = SLEEPING_THREAD}),
                   NEIGHBOUR);
}

TEST(a_saving_thread_that_is_awaited_with_an_event_holds_the_job_up) {
    const struct gpui_report *report =
        await_task((struct task){IN_EVENT IN_MAIN, "save /w/job.py:40", 20, false});
    const struct gpui_finding *finding = sole_finding(&report->findings, "lock-wait", 0.6);
    assert_suspect(finding, VICTIM);
    assert_int_equal(finding->culprits.items->host_process->tid, VICTIM + 1);
}

TEST(so_does_a_logging_thread_at_a_condition_variable) {
    const struct gpui_report *report =
        await_task((struct task){IN_WAIT IN_MAIN, "Logger.run /w/job.py:40", 2, false});
    assert_suspect(sole_finding(&report->findings, "lock-wait", 0.6), VICTIM);
}

TEST(a_loader_that_is_awaited_in_the_same_way_does_not) {
    expect_no_loss(await_task((struct task){IN_EVENT IN_MAIN, "augment /w/job.py:40", 20, false}));
}

TEST(nor_does_one_that_logs_too) {
    expect_no_loss(await_task(
        (struct task){IN_WAIT IN_MAIN, "log /w/job.py:4; load_shard /w/job.py:40", 20, false}));
}

TEST(a_servers_slowest_requests_have_the_lock) {
    struct thread *thread = job_start(victim_on(&quiet_host));
    for (uint64_t i = 0; i < 200; i++) {
        block_on(thread, (3 + i * i % 17) * GPUI_MS, GPUI_WAIT_REQUEST, NULL);
        plain_step(thread, "first", 1, KERNEL_NS);
        wait_for_lock(thread, i % 20 == 19 ? 45 * GPUI_MS : 0, &cache_lock);
        plain_step(thread, "second", 1, KERNEL_NS);
    }
    job_finish(thread);
    const struct gpui_report *report = report_of("shared", VICTIM);
    assert_true(report->ledger.serves);
    const struct gpui_finding *finding = sole_finding(&report->tail.findings, "lock-wait", 0.7);
    assert_culprit(finding, NEIGHBOUR);
    assert_near(finding->ns_per_step, 45 * GPUI_MS, 0.15);
}
