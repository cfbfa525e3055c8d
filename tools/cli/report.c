// gpuinterpose report.
#include "tools/cli/commands.h"
#include "tools/output/outputs.h"
#include "tools/trace/inputs.h"

static void print_reports(const gpui_processes *processes, const char *step, bool as_json) {
    struct gpui_json json = as_json ? gpui_json_begin_document("processes") : (struct gpui_json){0};
    size_t jobs = 0;
    for (size_t i = 0; i < processes->count; i++) {
        if (gpui_is_host_recording(processes->items[i])) {
            continue;
        }
        struct gpui_report report = gpui_make_report(processes->items[i], processes, step);
        if (as_json) {
            gpui_json_report(&json, &report);
        } else {
            fputs(jobs ? "\n\n" : "", stdout);
            gpui_text_report(&report);
        }
        gpui_report_free(&report);
        jobs++;
    }
    if (!jobs) {
        gpui_message("these are samples of a host alone; give the traces of its jobs with them");
    }
    if (as_json) {
        gpui_json_end_document(&json);
    }
}

static int run(int argc, char **argv) {
    static const struct option options[] = {{"json", no_argument, NULL, 'J'},
                                            {"step", required_argument, NULL, 'S'},
                                            {"help", no_argument, NULL, 'h'},
                                            {0}};
    const struct gpui_command *self = &gpui_report_command;
    bool as_json = false;
    const char *step = NULL;
    for (int option; (option = gpui_next_option(self, argc, argv, ":h", options)) != -1;) {
        as_json |= option == 'J';
        step = option == 'S' ? optarg : step;
    }
    if (optind == argc) {
        gpui_wrong_call(self, "no input");
    }
    gpui_processes processes = {0};
    bool opened = gpui_open_inputs(argv + optind, (size_t)(argc - optind), &processes);
    if (opened) {
        print_reports(&processes, step, as_json);
    }
    gpui_close_inputs(&processes);
    return opened ? 0 : GPUI_EXIT_ERROR;
}

const struct gpui_command gpui_report_command = {
    "report", "say where each process's time went, and to whom",
    "usage: gpuinterpose report [OPTION...] INPUT...\n\n"
    "For each process: its step, where the step's time goes, what it lost and to whom,\n"
    "and its kernels, copies, calls and call sites. An INPUT is a folder, a trace or a\n"
    "merged file.\n\n"
    "  --json          print JSON, with every row of every table\n"
    "  --step KERNEL   a step is from one launch of this kernel to the next\n\n"
    "example: gpuinterpose report shared\n",
    run};
