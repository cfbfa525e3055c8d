#include "tests/unit/support/scenario.h"

#include <string.h>

#define SHORT_KERNEL_NS (50 * GPUI_US)

const struct host quiet_host = {.probe_ns = 100 * GPUI_US};

struct job_options alone_on(const struct host *host) {
    return (struct job_options){
        .run = "alone", .pid = BASELINE, .core = VICTIMS_CORE, .host = host};
}

struct job_options victim_on(const struct host *host) {
    return (struct job_options){.run = "shared", .pid = VICTIM, .core = VICTIMS_CORE, .host = host};
}

struct job_options traced_neighbour(void) {
    return (struct job_options){
        .run = "shared", .pid = NEIGHBOUR, .core = HOST_CORES - 1, .command = "other"};
}

static void work_on_host(struct thread *thread, struct step step) {
    block_on(thread, step.fetch_ns, GPUI_WAIT_NETWORK, REMOTE);
    read_file(thread, step.read_ns, step.read_bytes);
    if (step.compute_ns) {
        compute(thread, step.compute_ns);
    }
}

void take_step(struct thread *thread, struct step step) {
    work_on_host(thread, step);
    if (step.allocate_ns) {
        allocate(thread, step.allocate_ns);
    }
    if (step.upload_ns) {
        upload(thread, step.upload_ns);
    }
    if (step.download_ns) {
        download(thread, step.download_ns);
    }
    plain_step(thread, "work", step.launches ? step.launches : 1,
               step.kernel_ns ? step.kernel_ns : SHORT_KERNEL_NS);
}

double finish_steps(struct thread *thread, struct step step) {
    uint64_t idle_ns = 0;
    int steps = 0;
    for (; elapsed_ns(thread) < RUN_NS; steps++) {
        uint64_t wait_ns = unit_random(2 * step.request_ns + 1);
        block_on(thread, wait_ns, GPUI_WAIT_REQUEST, NULL);
        idle_ns += wait_ns;
        take_step(thread, step);
    }
    return (double)(job_finish(thread) - idle_ns) / steps;
}

double run_steps(struct job_options options, struct step step) {
    return finish_steps(job_start(options), step);
}

double run_with_loader(struct job_options options, struct turns loaders_turns,
                       struct step loading) {
    struct thread *thread = job_start(options);
    struct thread *loader = job_add_thread(thread, options.core + 1, 0);
    loader->worker_pid = options.pid + 1;
    loader->on_core = loaders_turns;
    int steps = 0;
    for (; elapsed_ns(thread) < RUN_NS; steps++) {
        work_on_host(loader, loading);
        wait_for_thread(thread, loader);
        take_step(thread, (struct step){.kernel_ns = GPUI_MS});
    }
    return (double)job_finish(thread) / steps;
}

static void print_finding(const struct gpui_finding *finding) {
    print_error("%s, %.3f ms, share %.3f: %s %s\n", finding->cause->name,
                finding->ns_per_step / 1e6, finding->share, words_of(finding)->evidence,
                words_of(finding)->advice);
    for (size_t i = 0; i < finding->culprits.count; i++) {
        const struct gpui_culprit *culprit = &finding->culprits.items[i];
        print_error("  pid %u, share %.3f%s\n", culprit->host_process->pid, culprit->share,
                    culprit->suspected ? ", suspected" : "");
    }
}

static void fail_with(const gpui_findings *findings, const char *expected) {
    for (size_t i = 0; i < findings->count; i++) {
        print_finding(&findings->items[i]);
    }
    fail_msg("expected %s, and got the %zu findings above", expected, findings->count);
}

const struct gpui_finding *finding_of(const gpui_findings *findings, const char *cause) {
    static const struct gpui_finding none;
    for (size_t i = 0; i < findings->count; i++) {
        if (strcmp(findings->items[i].cause->name, cause) == 0) {
            return &findings->items[i];
        }
    }
    fail_with(findings, cause);
    return &none;
}

const struct gpui_finding *sole_finding(const gpui_findings *findings, const char *cause,
                                        double least_share) {
    if (findings->count != 1 || share_of(findings, cause) < least_share) {
        fail_with(findings, cause);
    }
    return finding_of(findings, cause);
}

void assert_no_finding(const gpui_findings *findings) {
    if (findings->count) {
        fail_with(findings, "none");
    }
}

static void assert_named(const struct gpui_finding *finding, uint32_t pid, bool suspected) {
    const struct gpui_culprit *first = finding->culprits.items;
    bool right = pid == NOBODY ? !finding->culprits.count
                               : finding->culprits.count == 1 && first->share > 0.9 &&
                                     first->suspected == suspected &&
                                     (first->host_process->pid == pid ||
                                      first->host_process->pid_namespace == container_of(pid));
    if (!right) {
        print_finding(finding);
        fail_msg("expected pid %u%s", pid, suspected ? " as a suspect" : "");
    }
}

void assert_culprit(const struct gpui_finding *finding, uint32_t pid) {
    assert_named(finding, pid, false);
}

void assert_suspect(const struct gpui_finding *finding, uint32_t pid) {
    assert_named(finding, pid, true);
}

void assert_says(const char *text, const char *part) {
    if (!strstr(text, part)) {
        fail_msg("\"%s\" is not in: %s", part, text);
    }
}

void assert_omits(const char *text, const char *part) {
    if (strstr(text, part)) {
        fail_msg("\"%s\" is in: %s", part, text);
    }
}
