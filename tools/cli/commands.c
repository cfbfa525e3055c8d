#include "tools/cli/commands.h"

#include <stdio.h>
#include <string.h>

#include "common/system/clock.h"
#include "tools/trace/limits.h"

void gpui_wrong_call(const struct gpui_command *command, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    char *problem = gpui_format_list(format, arguments);
    va_end(arguments);
    gpui_message("%s: %s; see 'gpuinterpose %s --help'", command->name, problem, command->name);
    free(problem);
    exit(GPUI_EXIT_ERROR);
}

int gpui_next_option(const struct gpui_command *command, int argc, char **argv, const char *letters,
                     const struct option *options) {
    int index_before = optind;
    int option = getopt_long(argc, argv, letters, options, NULL);
    if (option == 'h') {
        fputs(command->help, stdout);
        exit(0);
    }
    if (option == ':') {
        gpui_wrong_call(command, "%s needs a value", argv[optind - 1]);
    }
    if (option == '?' && (optind == index_before || strncmp(argv[optind - 1], "--", 2) != 0)) {
        gpui_wrong_call(command, "unknown option -%c", optopt);
    }
    if (option == '?') {
        gpui_wrong_call(command, "unknown option %s", argv[optind - 1]);
    }
    if (option != -1 && optarg && !optarg[0]) {
        gpui_wrong_call(command, "an option was given an empty value");
    }
    return option;
}

static uint64_t parse_seconds(const struct gpui_command *command, const char *option) {
    char *end = NULL;
    double time_ns = strtod(optarg, &end) * GPUI_SECOND;
    if (*end || !(time_ns >= 0)) {
        gpui_wrong_call(command,
                        "%s takes seconds from the start of the run, such as 2.5, not '%s'", option,
                        optarg);
    }
    return time_ns < (double)GPUI_MAX_TIME_NS ? (uint64_t)(time_ns + 0.5) : GPUI_MAX_TIME_NS;
}

int gpui_next_own_option(const struct gpui_command *command, int argc, char **argv,
                         const char *letters, const struct option *options,
                         struct gpui_narrowing *narrowing) {
    for (;;) {
        int option = gpui_next_option(command, argc, argv, letters, options);
        if (option == GPUI_OPTION_FROM) {
            narrowing->from_ns = parse_seconds(command, "--from");
        } else if (option == GPUI_OPTION_TO) {
            narrowing->to_ns = parse_seconds(command, "--to");
        } else if (option == GPUI_OPTION_PID) {
            *GPUI_APPEND(narrowing->names) = optarg;
        } else {
            return option;
        }
        if ((option == GPUI_OPTION_TO || narrowing->to_ns) &&
            narrowing->to_ns <= narrowing->from_ns) {
            gpui_wrong_call(command, "--to must be later than --from, or than 0");
        }
    }
}
