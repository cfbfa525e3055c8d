// The subcommands, and the reading of their options.
#ifndef GPUI_CLI_COMMANDS_H
#define GPUI_CLI_COMMANDS_H

#include <getopt.h>

#include "tools/trace/support.h"

struct gpui_command {
    const char *name;
    const char *summary;
    const char *help;
    int (*run)(int argc, char **argv); // returns the exit status; argv[0] is the name
};

extern const struct gpui_command gpui_record_command;
extern const struct gpui_command gpui_merge_command;
extern const struct gpui_command gpui_report_command;
extern const struct gpui_command gpui_compare_command;
extern const struct gpui_command gpui_doctor_command;

// getopt_long, but it ends the program itself on --help and on a wrong option. `letters` starts
// with ":h", after a "+" if options end at the first argument; `options` has "help" as 'h'.
int gpui_next_option(const struct gpui_command *command, int argc, char **argv, const char *letters,
                     const struct option *options);

// Ends the program with one line that says what is wrong, and where help is.
_Noreturn void gpui_wrong_call(const struct gpui_command *command, const char *format, ...)
    GPUI_PRINTF(2, 3);

#endif
