#include "tests/unit/support/world.h"

#include <string.h>

// Hosts have been up for different times.
#define UPTIME_STEP_NS (77 * GPUI_SECOND)

// What the calls around an exchange can shift.
#define SLACK_NS (12.0 * GPUI_US)

static void name_exchanges(struct trace *trace) {
    for (unsigned id = 0; id < GPUI_EXCHANGE_API_COUNT; id++) {
        const struct gpui_exchange_api *api = &gpui_exchange_apis[id];
        trace_name(trace, GPUI_NAME_API, (struct gpui_name){GPUI_API_COUNT + id, api->op, 0},
                   api->name, strlen(api->name) + 1);
    }
}

void move_to_host(struct thread *thread, unsigned host) {
    struct gpui_header *header = &thread->job->trace->header;
    snprintf(header->host, sizeof header->host, "node%u", host);
    snprintf(header->boot_id, sizeof header->boot_id, "boot-%u", host);
    // Makes room for the same pid on the next host.
    const char *run = unit_path(thread->job->options.run);
    char *from = gpui_format("%s/%u" GPUI_TRACE_SUFFIX, run, header->pid);
    char *to = gpui_format("%s/node%u-%u" GPUI_TRACE_SUFFIX, run, host, header->pid);
    assert_int_equal(rename(from, to), 0);
    free(from);
    free(to);
}

struct thread *rank_start(struct launch launch, unsigned rank) {
    unsigned per_host = launch.per_host ? launch.per_host : launch.size;
    unsigned host = rank / per_host;
    struct job_options options = launch.job;
    options.run = options.run ? options.run : "shared";
    options.core = options.gpu = (uint8_t)(rank % per_host);
    options.pid = (launch.first_pid ? launch.first_pid : FIRST_RANKS_PID) +
                  (launch.pids_repeat ? rank % per_host : rank);
    struct thread *thread = job_start(options);
    move_to_host(thread, host);
    struct gpui_header *header = &thread->job->trace->header;
    header->rank = (int32_t)rank;
    header->world_size = launch.size;
    header->launchers = GPUI_OPEN_MPI;
    header->launch_id = launch.id;
    header->parent_pid = launch.parent_pid ? launch.parent_pid : SHELL;
    // Where pids repeat so do the clocks, which leaves only the boot to tell hosts apart.
    header->anchor_ns += launch.start_ns + (launch.pids_repeat ? 0 : host * UPTIME_STEP_NS);
    header->anchor_wall_ns += launch.start_ns + (uint64_t)(host * launch.skew_ns);
    thread->now_ns = thread->sample.span.start_ns = header->anchor_ns;
    name_exchanges(thread->job->trace);
    return thread;
}

struct world world_start(struct launch launch) {
    struct world world = {.size = launch.size};
    assert_in_range(launch.size, 1, MAX_RANKS);
    for (unsigned rank = 0; rank < launch.size; rank++) {
        world.ranks[rank] = rank_start(launch, rank);
    }
    return world;
}

void world_finish(struct world *world) {
    for (unsigned rank = 0; rank < world->size; rank++) {
        job_finish(world->ranks[rank]);
    }
}

uint64_t age_ns(const struct thread *thread) {
    return thread->now_ns - thread->job->trace->header.anchor_ns;
}

void mpi_call(struct thread *thread, enum gpui_exchange_id api, struct gpui_exchange exchange,
              uint64_t until_age_ns) {
    exchange.span.start_ns = thread->now_ns;
    compute(thread, gpui_max(CALL_NS, gpui_between(age_ns(thread), until_age_ns)));
    exchange.span.duration_ns = thread->now_ns - exchange.span.start_ns;
    exchange.api = GPUI_API_COUNT + api;
    exchange.tid = thread->job->trace->header.pid + thread->number;
    trace_event(thread->job->trace, thread->number, GPUI_EXCHANGE,
                (union gpui_fields){.exchange = exchange});
}

static unsigned members(const struct world *world, unsigned mask) {
    return mask & ((1U << world->size) - 1);
}

uint64_t last_participant_ns(const struct world *world, unsigned mask) {
    uint64_t last_ns = 0;
    for (unsigned rank = 0; rank < world->size; rank++) {
        last_ns = mask >> rank & 1 ? gpui_max(last_ns, age_ns(world->ranks[rank])) : last_ns;
    }
    return last_ns;
}

void mpi_allreduce(struct world *world, unsigned mask) {
    mask = members(world, mask);
    uint64_t end_ns = last_participant_ns(world, mask) + TRANSFER_NS;
    struct gpui_exchange exchange = {.number = ++world->collectives[mask],
                                     .group = mask,
                                     .group_size = (uint64_t)__builtin_popcount(mask)};
    for (unsigned rank = 0; rank < world->size; rank++) {
        if (mask >> rank & 1) {
            mpi_call(world->ranks[rank], GPUI_EXCHANGE_MPI_Allreduce, exchange, end_ns);
        }
    }
}

void nccl_allreduce(struct world *world, unsigned mask, uint64_t transfer_ns) {
    uint64_t last_ns = last_participant_ns(world, mask);
    for (unsigned rank = 0; rank < world->size; rank++) {
        struct thread *thread = world->ranks[rank];
        if (mask >> rank & 1) {
            struct gpui_call call = kernel_on(thread, OTHER_STREAM, NCCL_KERNEL);
            call.count = ++world->nccl_launches[rank];
            call.object = mask;
            run_and_wait(thread, GPUI_API_cuLaunchKernel, call,
                         last_ns - age_ns(thread) + transfer_ns);
        }
    }
}

void work_with_late_rank(struct world *world, unsigned late) {
    for (unsigned rank = 0; rank < world->size; rank++) {
        compute(world->ranks[rank], rank == late ? DELAY_NS : 0);
        plain_step(world->ranks[rank], "work", 1, WORK_NS);
    }
}

const struct gpui_report *expect_split(unsigned rank, uint64_t wait_ns, uint64_t transfer_ns,
                                       unsigned late) {
    const struct gpui_report *report = report_of("shared", FIRST_RANKS_PID + rank);
    assert_true(report->ledger.steps->steady_count);
    assert_between(bucket_per_step(report, GPUI_BUCKET_PEER_WAIT), (double)wait_ns - SLACK_NS,
                   (double)wait_ns + SLACK_NS);
    assert_between(bucket_per_step(report, GPUI_BUCKET_EXCHANGE), (double)transfer_ns - SLACK_NS,
                   (double)transfer_ns + SLACK_NS);
    if (wait_ns) {
        assert_culprit(sole_finding(&report->findings, "peer-wait", 0), FIRST_RANKS_PID + late);
    } else {
        assert_no_finding(&report->findings);
    }
    return report;
}
