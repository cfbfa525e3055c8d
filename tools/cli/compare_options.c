#include "tools/cli/compare_options.h"

#include <math.h>
#include <string.h>

#include "tools/cli/commands.h"

static double parse_ratio(const char *text) {
    char *end = NULL;
    double ratio = strtod(text, &end);
    end += *end == 'x'; // as the verdict writes it
    if (*end || !isfinite(ratio) || ratio <= 0) {
        gpui_wrong_call(&gpui_compare_command, "--fail-above takes a ratio such as 1.1, not '%s'",
                        text);
    }
    return ratio;
}

static enum gpui_scaling_kind parse_scaling(const char *text) {
    if (strcasecmp(text, "weak") != 0 && strcasecmp(text, "strong") != 0) {
        gpui_wrong_call(&gpui_compare_command, "--scaling is weak or strong, not '%s'", text);
    }
    return strcasecmp(text, "weak") == 0 ? GPUI_WEAK_SCALING : GPUI_STRONG_SCALING;
}

void gpui_read_compare_options(int argc, char **argv, struct gpui_compare_options *options) {
    static const struct option table[] = {{"json", no_argument, NULL, 'J'},
                                          {"step", required_argument, NULL, 'S'},
                                          {"pair", required_argument, NULL, 'P'},
                                          {"fail-above", required_argument, NULL, 'F'},
                                          {"scaling", required_argument, NULL, 'C'},
                                          {"all", no_argument, NULL, 'A'},
                                          {"details", no_argument, NULL, 'D'},
                                          {"html", required_argument, NULL, 'H'},
                                          GPUI_NARROWING_OPTIONS,
                                          {"force", no_argument, NULL, 'Y'},
                                          {"help", no_argument, NULL, 'h'},
                                          {0}};
    const struct gpui_command *self = &gpui_compare_command;
    for (int option; (option = gpui_next_own_option(self, argc, argv, ":h", table,
                                                    &options->narrowing)) != -1;) {
        if (option == 'J') {
            options->as_json = true;
        } else if (option == 'A') {
            options->all = true;
        } else if (option == 'D') {
            options->details = true;
        } else if (option == 'C') {
            options->scaling = parse_scaling(optarg);
        } else if (option == 'S') {
            options->step = optarg;
        } else if (option == 'H') {
            options->html.path = optarg;
        } else if (option == 'Y') {
            options->html.force = true;
        } else if (option == 'F') {
            options->fail_above = parse_ratio(optarg);
        } else if (strchr(optarg, '=')) {
            *GPUI_APPEND(options->pairs) = optarg;
        } else {
            gpui_wrong_call(self, "--pair takes ALONE=SHARED, not '%s'", optarg);
        }
    }
    options->inputs = argv + optind;
    options->input_count = argc - optind;
    options->html.inputs = options->inputs;
    options->html.input_count = (size_t)options->input_count;
    if (options->input_count < 1 || options->input_count > 2) {
        gpui_wrong_call(self, "it takes ALONE and SHARED, or one folder with both; got %d inputs",
                        options->input_count);
    }
}
