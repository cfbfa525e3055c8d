// A server's step is a whole request, however it is built and loaded; other loops keep theirs.
#include <math.h>

#include "tests/unit/support/scenario.h"
#include "tools/output/verdict.h"

enum {
    REQUESTS = 120,
    LAYERS = 6,
};

struct server {
    uint64_t think_ns;   // the mean of a random wait, which half of the requests do without
    uint64_t prepare_ns; // on the host, before a request's first call
    uint64_t tokens;     // 0: from 2 to 12
    bool has_prefill;
    bool thread_each;
    bool behind_queue;
    bool is_loaded; // two in three requests are taken as fast as a token follows another
    bool has_pool;  // of two threads that serve at once
    bool loads_model;
    bool ends_late;   // with a sync long after its last request
    bool starts_late; // its second request comes after a long wait
};

// By the server's own timer.
struct timing {
    double mean_ns;
    double p99_ns;
    struct gpui_interval slowest;
};

static void generate(struct thread *thread, const char *prefill, uint64_t tokens) {
    if (prefill) {
        upload(thread, 10 * GPUI_US);
        launch(thread, "embed", 10 * GPUI_US);
        launch(thread, prefill, 800 * GPUI_US);
    }
    for (; tokens; tokens--) {
        for (int layer = 0; layer < LAYERS; layer++) {
            compute(thread, 20 * GPUI_US);
            launch(thread, "attend", 500 * GPUI_US);
        }
        plain_step(thread, "choose", 1, 10 * GPUI_US);
        compute(thread, 30 * GPUI_US);
    }
}

static void await_request(struct thread *thread, struct thread *listener, struct server server) {
    uint64_t wait_ns = 300 * GPUI_US + unit_random(2) * unit_random(4 * server.think_ns + 1);
    wait_ns = server.is_loaded && unit_random(3) ? 10 * GPUI_US : wait_ns;
    if (server.thread_each) {
        job_replace_thread(thread, wait_ns);
    } else {
        block_on(thread, wait_ns, listener ? GPUI_WAIT_PARTNER : GPUI_WAIT_REQUEST, NULL);
    }
    if (listener) {
        block_on(listener, gpui_between(listener->now_ns, thread->now_ns), GPUI_WAIT_REQUEST, NULL);
        compute(listener, 100 * GPUI_US);
    }
}

static void load_model(struct thread *thread) {
    for (int tensor = 0; tensor < 300; tensor++) {
        read_file(thread, 5 * GPUI_MS, 1 << 20);
        upload(thread, GPUI_MS);
        plain_step(thread, "convert", 1, 10 * GPUI_US);
    }
}

static struct timing serve(struct job_options options, struct server server) {
    struct thread *threads[JOB_STREAMS] = {job_start(options)};
    if (server.loads_model) {
        load_model(threads[0]);
    }
    threads[1] = server.has_pool ? job_add_thread(threads[0], 4, 1) : threads[0];
    bool hands_on = server.behind_queue || server.thread_each || server.has_pool;
    struct thread *listener = hands_on ? job_add_thread(threads[0], 5, 0) : NULL;
    struct timing timing = {0};
    double times_ns[REQUESTS];
    for (int i = 0; i < REQUESTS; i++) {
        struct thread *thread = threads[threads[1]->now_ns < threads[0]->now_ns];
        block_on(thread, server.starts_late && i == 1 ? 10 * GPUI_SECOND : 0, GPUI_WAIT_REQUEST,
                 NULL);
        await_request(thread, listener, server);
        struct gpui_interval when = {.start_ns = thread->now_ns};
        compute(thread, server.prepare_ns);
        // The slowest is among the first, and is no warm-up.
        uint64_t tokens = 2 + unit_random(11) + (i == 6 ? 12 : 0);
        const char *prefill = i % 2 ? "short_prefill" : "long_prefill";
        generate(thread, server.has_prefill ? prefill : NULL,
                 server.tokens ? server.tokens : tokens);
        when.end_ns = thread->now_ns;
        times_ns[i] = gpui_length_ns(when);
        timing.mean_ns += times_ns[i] / REQUESTS;
        timing.slowest = times_ns[i] > gpui_length_ns(timing.slowest) ? when : timing.slowest;
    }
    if (server.ends_late) {
        block_on(threads[0], 10 * GPUI_SECOND, GPUI_WAIT_REQUEST, NULL);
        synchronize(threads[0]);
    }
    job_finish(threads[0]);
    qsort(times_ns, REQUESTS, sizeof *times_ns, gpui_order_doubles);
    timing.p99_ns = times_ns[(int)ceil(0.99 * REQUESTS) - 1];
    return timing;
}

static const struct gpui_ledger *expect_requests(struct timing timing) {
    const struct gpui_ledger *ledger = &report_of("shared", VICTIM)->ledger;
    assert_true(ledger->serves);
    assert_between(ledger->steps->steady_count, REQUESTS - 2, REQUESTS);
    assert_near(gpui_step_ns(ledger), timing.mean_ns, 0.05);
    assert_near(gpui_tail_ns(ledger), timing.p99_ns, 0.05);
    return ledger;
}

static void expect_of(struct server server) {
    expect_requests(serve(victim_on(&quiet_host), server));
}

TEST(requests_of_one_thread) {
    expect_of((struct server){.think_ns = 15 * GPUI_MS, .has_prefill = true});
}

TEST(requests_that_begin_like_any_token) {
    expect_of((struct server){.think_ns = 15 * GPUI_MS});
}

TEST(requests_that_begin_like_any_token_after_a_long_wait) {
    expect_of((struct server){.think_ns = 15 * GPUI_MS, .starts_late = true});
}

TEST(requests_do_not_last_until_a_sync_at_exit) {
    expect_of((struct server){.think_ns = 15 * GPUI_MS, .has_prefill = true, .ends_late = true});
}

TEST(requests_of_equal_length) {
    expect_of((struct server){.think_ns = 15 * GPUI_MS, .tokens = 8});
}

TEST(requests_of_one_token_that_queue_are_not_joined) {
    expect_of((struct server){.think_ns = 15 * GPUI_MS, .tokens = 1});
}

TEST(requests_with_a_thread_each) {
    expect_of((struct server){.think_ns = 15 * GPUI_MS, .has_prefill = true, .thread_each = true});
}

TEST(requests_with_a_thread_each_that_begin_like_any_token) {
    expect_of((struct server){.thread_each = true});
}

TEST(requests_include_the_work_before_their_first_call) {
    expect_of((struct server){.think_ns = 15 * GPUI_MS, .prepare_ns = 8 * GPUI_MS});
}

TEST(requests_with_a_thread_each_include_the_work_before_their_first_call) {
    expect_of((struct server){.think_ns = 15 * GPUI_MS,
                              .prepare_ns = 8 * GPUI_MS,
                              .has_prefill = true,
                              .thread_each = true});
}

TEST(requests_are_not_the_tensors_of_a_model_being_loaded) {
    expect_of((struct server){.think_ns = 2 * GPUI_MS, .has_prefill = true, .loads_model = true});
}

TEST(requests_of_many_tokens) {
    expect_of((struct server){.tokens = 100, .has_prefill = true});
}

TEST(requests_of_a_worker_behind_a_queue) {
    expect_of((struct server){.think_ns = 15 * GPUI_MS, .has_prefill = true, .behind_queue = true});
}

TEST(requests_of_which_most_wait_in_a_queue) {
    expect_of((struct server){
        .think_ns = 15 * GPUI_MS, .has_prefill = true, .behind_queue = true, .is_loaded = true});
}

TEST(requests_with_no_pause) {
    expect_of((struct server){.has_prefill = true, .behind_queue = true});
}

TEST(requests_that_overlap) {
    expect_of((struct server){.think_ns = 5 * GPUI_MS, .has_prefill = true, .has_pool = true});
}

TEST(requests_at_the_light_level_beside_a_hog) {
    struct job_options options = victim_on(&quiet_host);
    options.light = true;
    options.on_core = core_turns(0, 2);
    expect_requests(serve(options, (struct server){.think_ns = 15 * GPUI_MS, .has_prefill = true}));
}

TEST(slowest_requests_are_in_order_and_hold_the_very_slowest) {
    struct timing timing =
        serve(victim_on(&quiet_host), (struct server){.has_prefill = true, .has_pool = true});
    const struct gpui_steps *steps = expect_requests(timing)->steps;
    assert_int_equal(steps->slowest.count, 5);
    double held_ns = 0;
    for (size_t i = 0; i < steps->slowest.count; i++) {
        assert_true(!i || steps->slowest.items[i - 1].start_ns <= steps->slowest.items[i].start_ns);
        held_ns = fmax(held_ns, (double)gpui_common_ns(steps->slowest.items[i], timing.slowest));
    }
    assert_near(held_ns, gpui_length_ns(timing.slowest), 0.01);
}

TEST(requests_are_compared_whole_and_their_tail_grows_beside_a_rival) {
    struct job_options options = victim_on(&quiet_host);
    options.on_gpu = gpu_turns(0, 2);
    struct timing shared = serve(options, (struct server){.has_prefill = true});
    struct timing alone = serve(alone_on(&quiet_host),
                                (struct server){.think_ns = 15 * GPUI_MS, .has_prefill = true});
    const struct gpui_comparison *comparison = comparison_of(VICTIM);
    assert_near(comparison->slowdown, shared.mean_ns / alone.mean_ns, 0.05);
    assert_near(gpui_tail_ns(&comparison->shared) / gpui_tail_ns(&comparison->alone),
                shared.p99_ns / alone.p99_ns, 0.05);
}

// As with a port for its metrics.
TEST(requests_are_not_found_in_a_loop_beside_an_idle_listener) {
    struct thread *thread = job_start(victim_on(&quiet_host));
    struct thread *listener = job_add_thread(thread, 5, 0);
    for (int i = 0; i < REQUESTS; i++) {
        compute(thread, 2 * GPUI_MS);
        generate(thread, "prefill", 2 + unit_random(11));
    }
    block_on(listener, elapsed_ns(thread) / 2, GPUI_WAIT_REQUEST, NULL);
    compute(listener, 500 * GPUI_US); // it is asked once
    block_on(listener, elapsed_ns(thread) / 2, GPUI_WAIT_REQUEST, NULL);
    job_finish(thread);
    const struct gpui_ledger *ledger = &report_of("shared", VICTIM)->ledger;
    assert_false(ledger->serves);
    assert_true(ledger->steps->count > 5 * REQUESTS);
}

TEST(requests_are_not_the_uneven_steps_of_a_loop_that_hardly_sleeps) {
    struct thread *thread = job_start(victim_on(&quiet_host));
    for (int i = 0; i < REQUESTS; i++) {
        compute(thread, GPUI_MS + unit_random(40 * GPUI_MS));
        block_on(thread, i % 50 == 49 ? 110 * GPUI_MS : 0, GPUI_WAIT_TIMER, NULL);
        generate(thread, "prefill", 1);
    }
    job_finish(thread);
    assert_false(gpui_has_requests(steps_of("shared", VICTIM)));
}

// It trains on what it is sent. One of the two threads would be left out, as one endless request.
TEST(requests_are_not_one_threads_part_of_a_shared_step) {
    struct thread *thread = job_start(victim_on(&quiet_host));
    struct thread *backward = job_add_thread(thread, 7, 0);
    for (int i = 0; i < REQUESTS; i++) {
        block_on(thread, GPUI_MS + unit_random(40 * GPUI_MS), GPUI_WAIT_REQUEST, NULL);
        upload(thread, 10 * GPUI_US);
        launch(thread, "forward", GPUI_MS);
        wait_for_thread(backward, thread);
        launch(backward, "backward", GPUI_MS);
        launch(backward, "accumulate", GPUI_MS);
        wait_for_thread(thread, backward);
        plain_step(thread, "update", 1, GPUI_MS);
    }
    job_finish(thread);
    const struct gpui_steps *steps = steps_of("shared", VICTIM);
    assert_false(gpui_has_requests(steps));
    assert_int_equal(steps->period.length, 4);
}

// As in a notebook, where a thread that listens is busy with the progress bar.
static void expect_no_requests_in_training(bool has_backward_thread) {
    struct thread *thread = job_start(victim_on(&quiet_host));
    struct thread *listener = job_add_thread(thread, 5, 0);
    struct thread *loader = job_add_thread(thread, 6, 0);
    struct thread *backward = has_backward_thread ? job_add_thread(thread, 7, 0) : thread;
    for (int i = 0; i < REQUESTS; i++) {
        compute(loader, 5 * GPUI_MS + unit_random(20 * GPUI_MS));
        wait_for_thread(thread, loader);
        upload(thread, 10 * GPUI_US);
        launch(thread, "forward", GPUI_MS);
        wait_for_thread(backward, thread);
        launch(backward, "backward", GPUI_MS);
        wait_for_thread(thread, backward);
        plain_step(thread, "update", 1, GPUI_MS);
        compute(listener, 100 * GPUI_US);
        block_on(listener, gpui_between(listener->now_ns, thread->now_ns), GPUI_WAIT_REQUEST, NULL);
    }
    double step_ns = (double)job_finish(thread) / REQUESTS;
    const struct gpui_report *report = report_of("shared", VICTIM);
    assert_false(report->ledger.serves);
    assert_near(gpui_step_ns(&report->ledger), step_ns, 0.05);
    assert_no_finding(&report->tail.findings);
}

TEST(requests_are_not_the_batches_of_a_loader) {
    expect_no_requests_in_training(false);
}

TEST(requests_are_not_steps_that_two_threads_share) {
    expect_no_requests_in_training(true);
}

TEST(the_tail_names_what_only_the_slowest_requests_lost) {
    struct thread *thread = job_start(victim_on(&quiet_host));
    double lost_ns = 0; // by one of the five slowest
    for (int i = 0; i < REQUESTS; i++) {
        await_request(thread, NULL, (struct server){.think_ns = 15 * GPUI_MS});
        thread->on_core = i % 24 == 12 ? core_turns(0, 4) : (struct turns){0};
        uint64_t start_ns = thread->now_ns;
        plain_step(thread, "prefill", 1, 10 * GPUI_US);
        for (int token = 0; token < 10; token++) {
            for (int layer = 0; layer < 10; layer++) {
                compute(thread, 500 * GPUI_US);
                launch(thread, "attend", 10 * GPUI_US);
            }
            plain_step(thread, "token", 1, 10 * GPUI_US);
        }
        lost_ns += i % 24 == 12 ? (double)(thread->now_ns - start_ns - 50 * GPUI_MS) / 5 : 0;
        thread->on_core = (struct turns){0};
    }
    job_finish(thread);
    const gpui_findings *tail = &report_of("shared", VICTIM)->tail.findings;
    assert_near(sole_finding(tail, "cpu-wait", 0.9)->ns_per_step, lost_ns, 0.1);
}

// The sampler never sees the last part of such a thread's life.
TEST(requests_with_a_thread_each_lose_all_their_wait_for_a_core) {
    struct job_options options = victim_on(&quiet_host);
    options.on_core = core_turns(0, 2);
    struct thread *thread = job_start(options);
    struct thread *listener = job_add_thread(thread, 5, 0);
    for (int i = 0; i < REQUESTS; i++) {
        await_request(thread, listener,
                      (struct server){.think_ns = 15 * GPUI_MS, .thread_each = true});
        for (uint64_t left = 40 + unit_random(50); left; left--) {
            compute(thread, 250 * GPUI_US);
            launch(thread, "attend", 10 * GPUI_US);
        }
        synchronize(thread);
    }
    job_finish(thread);
    const struct gpui_report *report = report_of("shared", VICTIM);
    assert_near(sole_finding(&report->findings, "cpu-wait", 0)->share, 0.5, 0.15);
}
