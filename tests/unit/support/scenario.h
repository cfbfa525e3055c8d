// The parts of a staged slowdown: a job alone, the same job beside others, and what must be said.
#ifndef GPUI_UNIT_SCENARIO_H
#define GPUI_UNIT_SCENARIO_H

#include "tests/unit/support/answers.h"
#include "tests/unit/support/job.h"

#define RUN_NS (2 * GPUI_SECOND)
#define REMOTE "10.0.0.7:2049"

enum {
    NOBODY = 0,
    BASELINE = 100,
    VICTIM = 200,
    NEIGHBOUR = 300,
    BYSTANDER = 400,
    VICTIMS_CORE = 2,
};

// In this order; what is zero is left out, but for one short kernel.
struct step {
    uint64_t request_ns; // the mean of a random wait
    uint64_t fetch_ns;
    uint64_t read_ns;
    uint64_t read_bytes;
    uint64_t compute_ns;
    uint64_t allocate_ns;
    uint64_t upload_ns;
    uint64_t download_ns;
    int launches;
    uint64_t kernel_ns;
};

extern const struct host quiet_host;

struct job_options alone_on(const struct host *host);
struct job_options victim_on(const struct host *host);
struct job_options traced_neighbour(void);

void take_step(struct thread *thread, struct step step);

// Return the mean step by the job's own clock, without its waits for requests.
double run_steps(struct job_options options, struct step step);
double finish_steps(struct thread *thread, struct step step);

// The same for a job whose worker process, on the next core, does `loading` before each step.
double run_with_loader(struct job_options options, struct turns loaders_turns, struct step loading);

// The only finding, which has at least this share.
const struct gpui_finding *sole_finding(const gpui_findings *findings, const char *cause,
                                        double least_share);
const struct gpui_finding *finding_of(const gpui_findings *findings, const char *cause);

// The finding names this process, for nearly all of it, and no other. `pid` may be NOBODY.
void assert_culprit(const struct gpui_finding *finding, uint32_t pid);
void assert_suspect(const struct gpui_finding *finding, uint32_t pid);

void assert_no_finding(const gpui_findings *findings);
void assert_says(const char *text, const char *part);
void assert_omits(const char *text, const char *part);

static inline double slowdown_of(const struct gpui_report *report) {
    return gpui_slowdown(&report->episodes.loss, report->episodes.loss.lost_ns);
}

#endif
