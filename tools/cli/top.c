// gpuinterpose top.
#include <signal.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/system/clock.h"
#include "tools/cli/commands.h"
#include "tools/output/live/screen.h"
#include "tools/output/phrases.h"
#include "tools/trace/output_file.h"

#define DEFAULT_INTERVAL_NS (2 * GPUI_SECOND)
#define LEAST_SECONDS 0.01
#define MOST_SECONDS 86400.0

// It must not become the neighbour. With no --interval, it takes no more of a core than this.
#define MAX_CORE_SHARE 0.1

struct request {
    bool once;
    bool as_json;
    bool force;
    uint64_t interval_ns; // for these two, 0 leaves the choice
    uint64_t window_ns;
    const char *metrics;
    const char *step;
    struct gpui_narrowing chosen;
};

static uint64_t parse_length(const char *option) {
    char *end = NULL;
    double seconds = strtod(optarg, &end);
    if (*end) {
        struct gpui_moment length = gpui_parse_moment(optarg);
        seconds = length.kind == GPUI_AFTER_START ? (double)length.ns / GPUI_SECOND : 0;
    }
    if (!(seconds >= LEAST_SECONDS && seconds <= MOST_SECONDS)) {
        gpui_wrong_call(&gpui_top_command,
                        "%s takes seconds, from %g to %g, or a length such as 5m, not '%s'", option,
                        LEAST_SECONDS, MOST_SECONDS, optarg);
    }
    return (uint64_t)(seconds * GPUI_SECOND + 0.5);
}

static void read_request(int argc, char **argv, struct request *request) {
    static const struct option options[] = {{"once", no_argument, NULL, '1'},
                                            {"json", no_argument, NULL, 'J'},
                                            {"interval", required_argument, NULL, 'I'},
                                            {"window", required_argument, NULL, 'W'},
                                            {"prometheus", required_argument, NULL, 'P'},
                                            {"step", required_argument, NULL, 'S'},
                                            GPUI_NARROWING_OPTIONS,
                                            {"force", no_argument, NULL, 'Y'},
                                            {"help", no_argument, NULL, 'h'},
                                            {0}};
    const struct gpui_command *self = &gpui_top_command;
    for (int option; (option = gpui_next_own_option(self, argc, argv, ":h", options,
                                                    &request->chosen)) != -1;) {
        request->once |= option == '1';
        request->force |= option == 'Y';
        request->as_json |= option == 'J';
        request->interval_ns = option == 'I' ? parse_length("--interval") : request->interval_ns;
        request->window_ns = option == 'W' ? parse_length("--window") : request->window_ns;
        request->metrics = option == 'P' ? optarg : request->metrics;
        request->step = option == 'S' ? optarg : request->step;
    }
    if (gpui_has_window(&request->chosen)) {
        gpui_wrong_call(self, "it shows the last --window seconds; --from and --to are for report");
    }
    for (int i = optind; i < argc; i++) {
        struct stat status;
        if (stat(argv[i], &status) == 0 && !S_ISDIR(status.st_mode)) {
            gpui_wrong_call(self, "%s is no folder; report reads a single trace", argv[i]);
        }
    }
}

// The screen's handlers would end the process with the file's temporary left behind.
static bool keep_metrics(const struct request *request, const struct gpui_live_snapshot *snapshot) {
    if (!request->metrics) {
        return true;
    }
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    sigdelset(&all, SIGXFSZ); // which the writing ignores, for a message
    sigprocmask(SIG_BLOCK, &all, &before);
    struct gpui_output output = {request->metrics, snapshot->watch->folders,
                                 snapshot->watch->folder_count, request->force, NULL};
    bool written = gpui_write_output(&output, gpui_write_metrics, snapshot);
    sigprocmask(SIG_SETMASK, &before, NULL);
    return written;
}

static void print(const struct request *request, const struct gpui_live_snapshot *snapshot) {
    if (request->as_json) {
        gpui_json_snapshot(snapshot, !request->once);
    } else {
        gpui_text_snapshot(snapshot,
                           (struct gpui_page){gpui_screen_columns(), SIZE_MAX, "\n", NULL});
        fputs(request->once ? "" : "\n", stdout);
    }
}

static int show_once(const struct request *request, struct gpui_watch *watch) {
    struct gpui_live_snapshot snapshot =
        gpui_take_live_snapshot(watch, request->window_ns, &request->chosen, request->step);
    bool done = keep_metrics(request, &snapshot);
    if (watch->unreadable_folders) {
        gpui_message("%s", watch->problem);
        done = false;
    } else if (request->chosen.names.count && !snapshot.processes.count) {
        gpui_message("--pid %s: no running process has that pid, label or id",
                     request->chosen.names.items[0]);
        done = false;
    }
    if (done) {
        print(request, &snapshot);
    }
    gpui_live_snapshot_free(&snapshot);
    return done ? 0 : GPUI_EXIT_ERROR;
}

// These two return whether to go on.
static bool draw_until(const struct gpui_live_snapshot *snapshot, const char *alert,
                       uint64_t until_ns) {
    enum gpui_waking waking = GPUI_MUST_REDRAW;
    while (waking == GPUI_MUST_REDRAW) {
        gpui_screen_draw(snapshot, alert);
        waking = gpui_screen_wait(until_ns);
    }
    return waking != GPUI_USER_QUITS;
}

static bool print_and_sleep(const struct request *request,
                            const struct gpui_live_snapshot *snapshot, uint64_t until_ns) {
    if (request->as_json || !request->metrics) { // a service's log needs no tables
        print(request, snapshot);
    }
    if (fflush(stdout) != 0) {
        return false;
    }
    struct timespec left = gpui_timespec(gpui_between(gpui_now_ns(), until_ns));
    nanosleep(&left, NULL);
    return true;
}

static int show_live(const struct request *request, struct gpui_watch *watch) {
    bool draws = !request->as_json && gpui_has_screen();
    if (draws) {
        gpui_screen_open();
    }
    for (bool is_first = true, goes_on = true; goes_on; is_first = false) {
        uint64_t start_ns = gpui_now_ns();
        uint64_t used_before_ns = gpui_clock_ns(CLOCK_PROCESS_CPUTIME_ID);
        struct gpui_live_snapshot snapshot =
            gpui_take_live_snapshot(watch, request->window_ns, &request->chosen, request->step);
        bool kept = keep_metrics(request, &snapshot);
        if (!kept && is_first) { // later, it is a trouble that may pass, such as a full disk
            gpui_live_snapshot_free(&snapshot);
            return GPUI_EXIT_ERROR;
        }
        double used_ns = (double)(gpui_clock_ns(CLOCK_PROCESS_CPUTIME_ID) - used_before_ns);
        uint64_t until_ns =
            start_ns + (request->interval_ns
                            ? request->interval_ns
                            : gpui_max(DEFAULT_INTERVAL_NS, (uint64_t)(used_ns / MAX_CORE_SHARE)));
        const char *alert = kept ? NULL : "The file of --prometheus cannot be written.";
        goes_on = draws ? draw_until(&snapshot, alert, until_ns)
                        : print_and_sleep(request, &snapshot, until_ns);
        gpui_live_snapshot_free(&snapshot);
    }
    return 0;
}

static int run(int argc, char **argv) {
    static char default_folder[] = GPUI_DEFAULT_DIR;
    struct request request = {0};
    read_request(argc, argv, &request);
    char *usual = getenv("GPUI_DIR");
    usual = usual && usual[0] ? usual : default_folder;
    struct gpui_watch watch = {.folders = optind < argc ? argv + optind : &usual,
                               .folder_count = gpui_max((size_t)(argc - optind), 1)};
    int status = request.once ? show_once(&request, &watch) : show_live(&request, &watch);
    gpui_watch_free(&watch);
    gpui_narrowing_free(&request.chosen);
    return status;
}

const struct gpui_command gpui_top_command = {
    "top", "show running jobs live: their step, what they lose, and to whom",
    "usage: gpuinterpose top [OPTION...] [DIR...]\n\n"
    "Shows this host's running jobs that record into DIR (default: GPUI_DIR, or\n"
    "./" GPUI_DEFAULT_DIR "), as report would judge their last few seconds. q ends it.\n\n"
    "  --once               print once, and end\n"
    "  --interval SECONDS   between refreshes (default: 2, or what keeps it to a tenth of a core)\n"
    "  --window SECONDS     how much of the recent past to judge (default: 10, or less if dense)\n"
    "  --json               print JSON, a line for each refresh\n"
    "  --prometheus FILE    keep the figures in FILE, for node_exporter's textfile collector\n"
    "  --force              replace FILE even if it holds something else\n"
    "  --step NAME          the kernel or NVTX range with which each step begins\n"
    "  --pid PID            only this process, by pid, label or id; may be repeated\n\n"
    "example: gpuinterpose top shared\n",
    run};
