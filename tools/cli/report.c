// gpuinterpose report.
#include "tools/cli/report.h"

#include "tools/analysis/host/topology.h"
#include "tools/cli/commands.h"
#include "tools/output/html/page.h"
#include "tools/output/text_report.h"
#include "tools/trace/inputs.h"

// Where the reports go, one at a time.
struct outputs {
    bool as_json;
    struct gpui_json json;
    struct gpui_text_report text;
    struct gpui_page *page; // may be NULL
    bool lists_all;         // even a process that launched nothing
    gpui_job_processes queue;
    size_t next;
};

static bool is_needed(const struct outputs *outputs, const struct gpui_report_group *group,
                      size_t place) {
    return outputs->as_json || outputs->page || gpui_text_needs(&outputs->text, group, place);
}

static void add_report(struct outputs *outputs, const struct gpui_report_group *group,
                       size_t place) {
    gpui_prepare_reports(group->reporter, &outputs->queue, outputs->next);
    struct gpui_job_process *job_process = outputs->queue.items[outputs->next++];
    struct gpui_report report = gpui_make_report(group->reporter, job_process);
    struct gpui_report_verdict verdict = gpui_make_verdict(&report, group);
    verdict.sites =
        gpui_find_sites(report.profile, outputs->as_json || outputs->page || outputs->text.details);
    if (outputs->as_json) {
        gpui_json_report(&outputs->json, &report, &verdict.sites);
    }
    if (outputs->lists_all || group->job || gpui_gave_work(job_process->process) ||
        gpui_is_in_trouble(&verdict)) {
        if (!outputs->as_json && gpui_text_needs(&outputs->text, group, place)) {
            gpui_text_add_verdict(&outputs->text, &verdict);
        }
        gpui_page_add_report(outputs->page, &verdict);
    } else {
        outputs->text.left_out++;
    }
    gpui_verdict_free(&verdict);
    gpui_report_free(&report);
}

static size_t count_working_jobs(const gpui_report_groups *groups) {
    size_t jobs = 0;
    for (size_t i = 0; i < groups->count; i++) {
        const struct gpui_report_group *group = &groups->items[i];
        size_t working = 0;
        for (size_t j = 0; j < group->job_processes.count; j++) {
            working += gpui_gave_work(group->job_processes.items[j]->process);
        }
        jobs += group->job ? 1 : working;
    }
    return jobs;
}

static void add_reports(struct outputs *outputs, const gpui_report_groups *groups) {
    size_t jobs = count_working_jobs(groups);
    outputs->text.has_several_jobs = jobs > 1;
    outputs->lists_all |= !jobs;
    for (size_t i = 0; i < groups->count; i++) {
        for (size_t j = 0; j < groups->items[i].job_processes.count; j++) {
            if (is_needed(outputs, &groups->items[i], j)) {
                *GPUI_APPEND(outputs->queue) = groups->items[i].job_processes.items[j];
            }
        }
    }
    for (size_t i = 0; i < groups->count; i++) {
        if (!outputs->as_json) {
            gpui_text_add_group(&outputs->text, &groups->items[i]);
        }
        for (size_t j = 0; j < groups->items[i].job_processes.count; j++) {
            if (is_needed(outputs, &groups->items[i], j)) {
                add_report(outputs, &groups->items[i], j);
            }
        }
    }
    free((void *)outputs->queue.items);
}

static void end_json(struct gpui_json *json, const gpui_report_groups *groups,
                     const gpui_processes *processes) {
    gpui_json_close(json, ']');
    gpui_json_groups(json, groups);
    gpui_processes topology_traces = gpui_topology_traces(processes);
    gpui_json_machines(json, &topology_traces);
    free((void *)topology_traces.items);
    gpui_json_close(json, '}');
}

static void print_reports(const gpui_processes *processes, const char *step,
                          struct outputs *outputs) {
    struct gpui_reporter *reporter = gpui_reporter_open(processes, step);
    gpui_report_groups groups = gpui_group_reports(reporter);
    if (!groups.count) {
        gpui_message("these are samples of a host alone, and NVML listed no process on its GPUs; "
                     "give the traces of its jobs with them");
    }
    if (outputs->as_json) {
        outputs->json = gpui_json_begin_document("processes");
    }
    add_reports(outputs, &groups);
    if (outputs->as_json) {
        end_json(&outputs->json, &groups, processes);
    }
    gpui_text_end_report(&outputs->text);
    gpui_groups_free(&groups);
    gpui_reporter_close(reporter);
}

void gpui_print_reports(const gpui_processes *processes, bool as_json, bool details) {
    print_reports(
        processes, NULL,
        &(struct outputs){.as_json = as_json, .text.details = details, .lists_all = true});
}

static int run(int argc, char **argv) {
    static const struct option options[] = {{"json", no_argument, NULL, 'J'},
                                            {"step", required_argument, NULL, 'S'},
                                            {"all", no_argument, NULL, 'A'},
                                            GPUI_NARROWING_OPTIONS,
                                            {"html", required_argument, NULL, 'H'},
                                            {"force", no_argument, NULL, 'Y'},
                                            {"details", no_argument, NULL, 'D'},
                                            {"help", no_argument, NULL, 'h'},
                                            {0}};
    const struct gpui_command *self = &gpui_report_command;
    struct outputs outputs = {0};
    const char *step = NULL;
    struct gpui_output html = {0};
    struct gpui_narrowing narrowing = {.takes_history = true, .adds_outside = true};
    for (int option;
         (option = gpui_next_own_option(self, argc, argv, ":h", options, &narrowing)) != -1;) {
        outputs.as_json |= option == 'J';
        outputs.text.all_ranks |= option == 'A';
        outputs.text.details |= option == 'D';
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
                  gpui_open_narrowed(html.inputs, html.input_count, NULL, &narrowing, &processes);
    outputs.lists_all = narrowing.names.count > 0;
    outputs.page = opened ? gpui_page_begin(html.path, &processes) : NULL;
    if (opened) {
        print_reports(&processes, step, &outputs);
    }
    bool written = gpui_page_end(outputs.page, &html);
    gpui_narrowing_free(&narrowing);
    gpui_close_inputs(&processes);
    return opened && written ? 0 : GPUI_EXIT_ERROR;
}

const struct gpui_command gpui_report_command = {
    "report", "say how much slower each job was, when, and because of whom",
    "usage: gpuinterpose report [OPTION...] INPUT...\n\n"
    "From one run, says for each job how much slower it was, when, who took the time, and what\n"
    "to try. An INPUT is a folder, a trace or a merged file.\n\n"
    "  --details       add the tables: where a step's time goes, kernels, copies, calls, ranks\n"
    "  --json          print JSON, with every row of every table\n"
    "  --html FILE     also write a web page that works offline, with charts and a timeline\n"
    "  --all           give every job and every rank its own verdict, however many\n"
    "  --step NAME     the kernel or NVTX range with which each step begins\n" GPUI_FORCE_HELP
        GPUI_NARROWING_HELP "\n"
    "example: gpuinterpose report shared\n",
    run};
