// gpuinterpose record: sets the variables and becomes the command, so that its signals, its exit
// status and its pid are the command's own. With --host it is the host's service.
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "common/format/trace.h"
#include "common/system/clock.h"
#include "common/system/folders.h"
#include "common/system/levels.h"
#include "tools/cli/commands.h"
#include "tools/cli/host_service.h"
#include "tools/cli/library.h"

#define MOST_MEGABYTES 1e12

// As shells report them.
enum {
    EXIT_CANNOT_RUN = 126,
    EXIT_NOT_FOUND = 127,
};

// Absolute, so that a command which changes folder still writes here.
static bool prepare_folder(const char *folder) {
    char absolute[PATH_MAX];
    if (!gpui_make_folder(folder, absolute) || access(absolute, W_OK | X_OK) != 0) {
        gpui_message("cannot write traces in %s: %s", folder, strerror(errno));
        return false;
    }
    setenv("GPUI_DIR", absolute, 1);
    return true;
}

static uint64_t parse_length(const char *option) {
    struct gpui_moment length = gpui_parse_moment(optarg);
    // A bare 7 would be seconds, and delete a week's traces.
    bool has_unit = strpbrk(optarg, "smhdSMHD");
    if (length.kind != GPUI_AFTER_START || length.ns < GPUI_SECOND || !has_unit) {
        gpui_wrong_call(
            &gpui_record_command,
            "%s takes a length with its unit, from 1s up, such as 30m, 12h or 7d, not '%s'", option,
            optarg);
    }
    return length.ns;
}

static uint64_t parse_megabytes(void) {
    char *end = NULL;
    double megabytes = strtod(optarg, &end);
    if (*end || !(megabytes >= 1 && megabytes <= MOST_MEGABYTES)) {
        gpui_wrong_call(&gpui_record_command, "--max-mb takes megabytes, from 1 up, not '%s'",
                        optarg);
    }
    return (uint64_t)(megabytes * 1e6);
}

static void take_service_option(int option, struct gpui_service_request *service) {
    if (option == 'K') {
        service->bounds.keep_ns = parse_length("--keep");
    } else if (option == 'M') {
        service->bounds.max_bytes = parse_megabytes();
    } else {
        service->rotation_ns = parse_length("--rotate");
    }
}

static bool is_one_of(const char *value, const char *a, const char *b) {
    return strcasecmp(value, a) == 0 || strcasecmp(value, b) == 0;
}

static int run(int argc, char **argv) {
    static const struct option options[] = {
        {"output", required_argument, NULL, 'o'}, {"level", required_argument, NULL, 'L'},
        {"label", required_argument, NULL, 'N'},  {"graphs", required_argument, NULL, 'G'},
        {"host", no_argument, NULL, 'H'},         {"keep", required_argument, NULL, 'K'},
        {"max-mb", required_argument, NULL, 'M'}, {"rotate", required_argument, NULL, 'R'},
        {"help", no_argument, NULL, 'h'},         {0}};
    const struct gpui_command *self = &gpui_record_command;
    const char *folder = getenv("GPUI_DIR");
    folder = folder && folder[0] ? folder : GPUI_DEFAULT_DIR;
    bool host = false;
    struct gpui_service_request service = {0};
    for (int option; (option = gpui_next_option(self, argc, argv, "+:ho:", options)) != -1;) {
        if (option == 'o') {
            folder = optarg;
        } else if (option == 'H') {
            host = true;
        } else if (strchr("KMR", option)) {
            take_service_option(option, &service);
        } else if (option == 'N') {
            setenv("GPUI_LABEL", optarg, 1);
        } else if (option == 'G' && is_one_of(optarg, "whole", "nodes")) {
            setenv("GPUI_GRAPHS", optarg, 1);
        } else if (option == 'G') {
            gpui_wrong_call(self, "--graphs is whole or nodes, not '%s'", optarg);
        } else if (gpui_level_named(optarg) >= 0) {
            setenv("GPUI_LEVEL", optarg, 1);
        } else {
            gpui_wrong_call(self, "--level is " GPUI_LEVEL_NAMES ", not '%s'", optarg);
        }
    }
    if (host && optind < argc) {
        gpui_wrong_call(self, "--host takes no command; a traced command samples its host anyway");
    }
    if (host) {
        service.folder = folder;
        return gpui_run_host_service(&service);
    }
    if (service.bounds.keep_ns || service.bounds.max_bytes || service.rotation_ns) {
        gpui_wrong_call(self, "--keep, --max-mb and --rotate need --host; GPUI_MAX_MB bounds the "
                              "trace of a command");
    }
    if (optind == argc) {
        gpui_wrong_call(self, "no command to run");
    }
    const char *level = getenv("GPUI_LEVEL");
    bool off = level && strcasecmp(level, "off") == 0;
    if (!off && (!gpui_preload_library() || !prepare_folder(folder))) {
        return GPUI_EXIT_ERROR;
    }
    execvp(argv[optind], argv + optind);
    int error = errno;
    gpui_message("cannot run %s: %s", argv[optind], strerror(error));
    return error == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN;
}

const struct gpui_command gpui_record_command = {
    "record", "run a command, and write one trace for each of its CUDA processes",
    "usage: gpuinterpose record [OPTION...] -- COMMAND [ARGUMENT...]\n"
    "       gpuinterpose record --host [-o DIR] [--keep LENGTH] [--max-mb N]\n\n"
    "Runs COMMAND with the library preloaded. Its signals and exit status are its own.\n\n"
    "  -o, --output DIR   the folder for traces (default: GPUI_DIR, or ./" GPUI_DEFAULT_DIR ")\n"
    "  --level LEVEL      auto (within a budget), full, light (no GPU times) or off;\n"
    "                     by default " GPUI_DEFAULT_LEVEL "\n"
    "  --label NAME       a name for the job, by which compare pairs its runs\n"
    "  --graphs HOW       at the level full, time graphs whole (default), or their nodes\n"
    "  --host             run no command, and sample this host until stopped: for jobs that\n"
    "                     are not preloaded, or cannot see out of their containers\n"
    "  --keep LENGTH      with --host: delete finished traces in DIR that are older, as in 7d\n"
    "  --max-mb N         with --host: delete the oldest finished traces in DIR beyond N MB\n"
    "  --rotate LENGTH    with --host: begin a new trace this often (default: 1h)\n\n"
    "example: gpuinterpose record -o alone -- caffe train -solver a.prototxt\n",
    run};
