// gpuinterpose doctor.
#include <unistd.h>

#include "tools/analysis/host/topology.h"
#include "tools/cli/commands.h"
#include "tools/cli/doctor_checks.h"
#include "tools/cli/self_test.h"
#include "tools/output/machine.h"
#include "tools/output/outputs.h"
#include "tools/output/text.h"
#include "tools/trace/inputs.h"

enum {
    CHECK_INDENT = 15 // of its name and its result
};

static void write_checks(const struct gpui_machine *machine, const char *host,
                         const gpui_checks *checks) {
    struct gpui_json json = gpui_json_begin_document("checks");
    for (size_t i = 0; i < checks->count; i++) {
        const struct gpui_check *check = &checks->items[i];
        gpui_json_open(&json, NULL, '{');
        gpui_json_text(&json, "name", check->name);
        gpui_json_flag(&json, "ok", !check->remedy);
        gpui_json_text(&json, "detail", check->detail);
        gpui_json_text(&json, "remedy", check->remedy);
        gpui_json_close(&json, '}');
    }
    gpui_json_close(&json, ']');
    gpui_json_machine(&json, "machine", machine, host);
    gpui_json_close(&json, '}');
}

static void examine_here(bool as_json) {
    char host[72] = "";
    gethostname(host, sizeof host - 1);
    struct gpui_machine *machine = gpui_allocate(1, sizeof *machine);
    gpui_checks checks = gpui_check_up(machine);
    if (as_json) {
        write_checks(machine, host, &checks);
    } else {
        gpui_text_machine(machine, host);
        putchar('\n');
        for (size_t i = 0; i < checks.count; i++) {
            const struct gpui_check *check = &checks.items[i];
            printf("  %-8s %s%s%s  ", check->name,
                   gpui_colour(check->remedy ? GPUI_RED : GPUI_GREEN), check->remedy ? "NO" : "ok",
                   gpui_colour(GPUI_PLAIN));
            gpui_print_rest(CHECK_INDENT, "%s %s", check->detail,
                            check->remedy ? check->remedy : "");
        }
    }
    gpui_checks_free(&checks);
    free(machine);
}

static int show_recorded(char *const *paths, size_t count, bool as_json) {
    gpui_processes processes = {0};
    bool opened = gpui_open_inputs(paths, count, &processes);
    gpui_processes topology_traces = gpui_topology_traces(&processes);
    if (opened && !topology_traces.count) {
        gpui_message(
            "these traces do not hold their machine's topology; one process of a folder records "
            "it, once CUDA has run for a third of a second");
    } else if (opened && as_json) {
        struct gpui_json json = gpui_json_begin_document(NULL);
        gpui_json_machines(&json, &topology_traces);
        gpui_json_close(&json, '}');
    }
    for (size_t i = 0; opened && !as_json && i < topology_traces.count; i++) {
        fputs(i ? "\n\n" : "", stdout);
        gpui_text_machine(topology_traces.items[i]->names.machine,
                          topology_traces.items[i]->header.host);
    }
    int status = opened && topology_traces.count ? 0 : GPUI_EXIT_ERROR;
    free((void *)topology_traces.items);
    gpui_close_inputs(&processes);
    return status;
}

static int run(int argc, char **argv) {
    const char *request = getenv(GPUI_SELF_TEST_REQUEST);
    if (request) {
        return gpui_self_test_job(request);
    }
    static const struct option options[] = {
        {"json", no_argument, NULL, 'J'}, {"help", no_argument, NULL, 'h'}, {0}};
    bool as_json = false;
    while (gpui_next_option(&gpui_doctor_command, argc, argv, ":h", options) != -1) {
        as_json = true;
    }
    if (optind < argc) {
        return show_recorded(argv + optind, (size_t)(argc - optind), as_json);
    }
    examine_here(as_json);
    return 0;
}

const struct gpui_command gpui_doctor_command = {
    "doctor", "show how GPUs, cores and memory are wired, and what can be recorded here",
    "usage: gpuinterpose doctor [--json] [INPUT...]\n\n"
    "Draws this machine, names its best pairs of GPUs and the cores next to each, and tries each\n"
    "part of recording, with the remedy for any that does not work. Given traces, it draws the\n"
    "machines on which they were recorded instead.\n\n"
    "  --json   print JSON\n\n"
    "example: gpuinterpose doctor\n",
    run};
