// gpuinterpose report.
#include "tools/analysis/host/topology.h"
#include "tools/cli/commands.h"
#include "tools/output/html/page.h"
#include "tools/output/outputs.h"
#include "tools/trace/inputs.h"

// The processes that get a report, in its order.
struct queue {
    struct gpui_reporter *reporter;
    gpui_job_processes job_processes;
    size_t next;
};

static struct gpui_report next_report(struct queue *queue) {
    gpui_prepare_reports(queue->reporter, &queue->job_processes, queue->next);
    return gpui_make_report(queue->reporter, queue->job_processes.items[queue->next++]);
}

static size_t count_in_full(const struct gpui_report_group *group, bool all) {
    size_t count = group->job_processes.count;
    return all || count <= GPUI_RANKS_ALWAYS_IN_FULL ? count : GPUI_WORST_RANKS_IN_FULL;
}

static void write_json(const gpui_report_groups *groups, struct queue *queue,
                       const gpui_processes *processes, struct gpui_page *page) {
    struct gpui_json json = gpui_json_begin_document("processes");
    while (queue->next < queue->job_processes.count) {
        struct gpui_report report = next_report(queue);
        gpui_json_report(&json, &report);
        gpui_page_add_report(page, &report);
        gpui_report_free(&report);
    }
    gpui_json_close(&json, ']');
    gpui_json_groups(&json, groups);
    gpui_processes topology_traces = gpui_topology_traces(processes);
    gpui_json_machines(&json, &topology_traces);
    free((void *)topology_traces.items);
    gpui_json_close(&json, '}');
}

static void print_group(const struct gpui_report_group *group, struct queue *queue, bool all,
                        struct gpui_page *page) {
    size_t count = group->job_processes.count;
    size_t shown = count_in_full(group, all);
    if (count > 1) {
        gpui_text_group(group);
    }
    if (shown < count) {
        printf("\nThe worst %zu follow in full; --all gives every one.\n", shown);
    }
    for (size_t i = 0; i < (page ? count : shown); i++) {
        struct gpui_report report = next_report(queue);
        if (i < shown) {
            fputs(count > 1 ? "\n\n" : "", stdout);
            gpui_text_report(&report);
        }
        gpui_page_add_report(page, &report);
        gpui_report_free(&report);
    }
}

static void print_reports(const gpui_processes *processes, const char *step, bool as_json, bool all,
                          struct gpui_page *page) {
    struct gpui_reporter *reporter = gpui_reporter_open(processes, step);
    gpui_report_groups groups = gpui_group_reports(reporter);
    if (!groups.count) {
        gpui_message("these are samples of a host alone; give the traces of its jobs with them");
    }
    struct queue queue = {.reporter = reporter};
    for (size_t i = 0; i < groups.count; i++) {
        for (size_t j = 0; j < count_in_full(&groups.items[i], all || as_json || page); j++) {
            *GPUI_APPEND(queue.job_processes) = groups.items[i].job_processes.items[j];
        }
    }
    if (as_json) {
        write_json(&groups, &queue, processes, page);
    }
    for (size_t i = 0; !as_json && i < groups.count; i++) {
        fputs(i ? "\n\n" : "", stdout);
        print_group(&groups.items[i], &queue, all, page);
    }
    free((void *)queue.job_processes.items);
    gpui_groups_free(&groups);
    gpui_reporter_close(reporter);
}

static int run(int argc, char **argv) {
    static const struct option options[] = {
        {"json", no_argument, NULL, 'J'},       {"step", required_argument, NULL, 'S'},
        {"all", no_argument, NULL, 'A'},        GPUI_NARROWING_OPTIONS,
        {"html", required_argument, NULL, 'H'}, {"force", no_argument, NULL, 'Y'},
        {"help", no_argument, NULL, 'h'},       {0}};
    const struct gpui_command *self = &gpui_report_command;
    bool as_json = false;
    bool all = false;
    const char *step = NULL;
    struct gpui_output html = {0};
    struct gpui_narrowing narrowing = {0};
    for (int option;
         (option = gpui_next_own_option(self, argc, argv, ":h", options, &narrowing)) != -1;) {
        as_json |= option == 'J';
        all |= option == 'A';
        step = option == 'S' ? optarg : step;
        html.path = option == 'H' ? optarg : html.path;
        html.force |= option == 'Y';
    }
    if (optind == argc) {
        gpui_wrong_call(self, "no input");
    }
    html.inputs = argv + optind;
    html.input_count = (size_t)(argc - optind);
    if (html.path) {
        gpui_outlive_reader();
    }
    gpui_processes processes = {0};
    bool opened = (!html.path || gpui_check_output(&html)) &&
                  gpui_open_inputs(html.inputs, html.input_count, &processes) &&
                  gpui_narrow(&processes, &narrowing);
    struct gpui_page *page = opened ? gpui_page_begin(html.path, &processes) : NULL;
    if (opened) {
        print_reports(&processes, step, as_json, all, page);
    }
    bool written = gpui_page_end(page, &html);
    gpui_narrowing_free(&narrowing);
    gpui_close_inputs(&processes);
    return opened && written ? 0 : GPUI_EXIT_ERROR;
}

const struct gpui_command gpui_report_command = {
    "report", "say where each process's time went, and to whom",
    "usage: gpuinterpose report [OPTION...] INPUT...\n\n"
    "For each process: its step, where the step's time goes, what it lost and to whom,\n"
    "and its kernels, copies, calls and call sites. An INPUT is a folder, a trace or a\n"
    "merged file. The ranks of a job get one summary first.\n\n"
    "  --json          print JSON, with every row of every table\n"
    "  --html FILE     also write a web page that works offline, with charts and a timeline\n"
    "  --all           print every rank of a large job in full, and not just the worst\n"
    "  --step NAME     the kernel or NVTX range with which each step begins\n" GPUI_FORCE_HELP
        GPUI_NARROWING_HELP "\n"
    "example: gpuinterpose report shared\n",
    run};
