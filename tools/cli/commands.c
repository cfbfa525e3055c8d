#include "tools/cli/commands.h"

#include <stdio.h>
#include <string.h>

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
