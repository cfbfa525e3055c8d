// The options of gpuinterpose compare.
#ifndef GPUI_CLI_COMPARE_OPTIONS_H
#define GPUI_CLI_COMPARE_OPTIONS_H

#include "tools/analysis/jobs/pairing.h"
#include "tools/trace/narrowing.h"
#include "tools/trace/output_file.h"

struct gpui_compare_options {
    bool as_json;
    bool all;
    bool details;
    enum gpui_scaling_kind scaling;
    const char *step;
    struct gpui_output html;
    double fail_above; // 0: no gate
    GPUI_ARRAY(char *) pairs;
    struct gpui_narrowing narrowing;
    char **inputs;
    int input_count;
};

// Ends the program if they are wrong.
void gpui_read_compare_options(int argc, char **argv, struct gpui_compare_options *options);

#endif
