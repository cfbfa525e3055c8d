// gpuinterpose compare.
#include <string.h>

#include "common/system/command.h"
#include "tools/analysis/report/runs.h"
#include "tools/cli/commands.h"
#include "tools/cli/compare_options.h"
#include "tools/cli/reruns.h"
#include "tools/output/html/page.h"
#include "tools/output/text_report.h"
#include "tools/output/words.h"
#include "tools/trace/inputs.h"
#include "tools/trace/workers.h"

struct input {
    gpui_processes processes;
    struct gpui_reporter *reporter;
    gpui_profiles profiles;
};

static void scan(void *context, size_t number) {
    struct input *input = context;
    struct gpui_job_process *job_process = &input->reporter->jobs->job_processes.items[number];
    input->profiles.items[number] = gpui_scan(job_process->process, job_process);
}

static bool open_input(const struct gpui_compare_options *options, int at, struct input *input) {
    struct gpui_narrowing narrowing = options->narrowing;
    narrowing.several_runs = options->input_count == 1;
    if (at + 1 < options->input_count) { // --pid and the clock choose within the shared run
        narrowing = gpui_is_by_the_clock(&narrowing) ? (struct gpui_narrowing){0} : narrowing;
        narrowing.names.count = 0;
    }
    // One run may lie in a subfolder of the other's.
    const char *other = options->input_count == 2 ? options->inputs[1 - at] : NULL;
    if (!gpui_open_narrowed(&options->inputs[at], 1, other, &narrowing, &input->processes)) {
        return false;
    }
    input->reporter = gpui_reporter_open(&input->processes, options->step);
    for (size_t i = 0; i < input->reporter->jobs->job_processes.count; i++) {
        (void)GPUI_APPEND(input->profiles);
    }
    gpui_in_parallel(input->profiles.count, scan, input);
    return true;
}

static void close_input(struct input *input) {
    for (size_t i = 0; i < input->profiles.count; i++) {
        gpui_profile_free(input->profiles.items[i]);
    }
    free(input->profiles.items);
    if (input->reporter) {
        gpui_reporter_close(input->reporter);
    }
    gpui_close_inputs(&input->processes);
}

// NULL, with a message, unless the name fits exactly one.
static const struct gpui_profile *find_process(const gpui_profiles *among, const char *name,
                                               const char *run_name) {
    const struct gpui_profile *found = NULL;
    size_t matches = 0;
    for (size_t i = 0; i < among->count; i++) {
        if (gpui_process_is_named(among->items[i]->process, name)) {
            found = among->items[i];
            matches++;
        }
    }
    if (matches != 1) {
        gpui_message("--pair: '%s' names %zu processes of the %s run; give one pid, label or id, "
                     "as report shows them",
                     name, matches, run_name);
    }
    return matches == 1 ? found : NULL;
}

// Empty, with a message, if any of them is wrong.
static gpui_pairs requested_pairs(const struct gpui_compare_options *options,
                                  const gpui_profiles *alone, const gpui_profiles *shared) {
    gpui_pairs pairs = {0};
    for (size_t i = 0; i < options->pairs.count; i++) {
        char *equals = strchr(options->pairs.items[i], '=');
        *equals = '\0';
        struct gpui_pair pair = {find_process(alone, options->pairs.items[i], "lone"), NULL,
                                 "request", GPUI_NO_SCALING};
        pair.shared = pair.alone ? find_process(shared, equals + 1, "shared") : NULL;
        if (!pair.shared) {
            pairs.count = 0;
            break;
        }
        *GPUI_APPEND(pairs) = pair;
    }
    return pairs;
}

static gpui_pairs pair_within(const struct gpui_compare_options *options, const struct input *all) {
    gpui_profiles alone = {0};
    gpui_profiles shared = {0};
    gpui_split_runs(&all->profiles, &alone, &shared);
    gpui_pairs pairs = gpui_pair_processes(&alone, &shared);
    if (!pairs.count) {
        gpui_message("%s: no job there ran both alone and beside others (%zu alone, "
                     "%zu shared); give ALONE and SHARED, or use --pair. For one run, use "
                     "'gpuinterpose report %s'",
                     options->inputs[0], alone.count, shared.count, options->inputs[0]);
    }
    free(alone.items);
    free(shared.items);
    return pairs;
}

static gpui_pairs find_pairs(const struct gpui_compare_options *options, const struct input *alone,
                             const struct input *shared) {
    if (options->pairs.count) {
        return requested_pairs(options, &alone->profiles, &shared->profiles);
    }
    if (alone == shared) {
        return pair_within(options, alone);
    }
    gpui_pairs pairs = gpui_pair_processes(&alone->profiles, &shared->profiles);
    if (!pairs.count && gpui_has_window(&options->narrowing) &&
        !gpui_is_by_the_clock(&options->narrowing)) {
        gpui_message("no job of %s that works between --from and --to has a baseline in that part "
                     "of %s; each run counts from the start of its own first process",
                     options->inputs[1], options->inputs[0]);
    } else if (!pairs.count) {
        gpui_message("nothing in %s has the label, or the program and kernels, of a process in %s; "
                     "use --pair ALONE=SHARED",
                     options->inputs[1], options->inputs[0]);
    }
    return pairs;
}

static void drop_hidden(gpui_pairs *pairs) {
    size_t kept = 0;
    for (size_t i = 0; i < pairs->count; i++) {
        if (!pairs->items[i].shared->process->hidden) {
            pairs->items[kept++] = pairs->items[i];
        }
    }
    if (pairs->count && !kept) {
        gpui_message("no process that --pid, --from and --to leave has a baseline");
    }
    pairs->count = kept;
}

// A gate that could not be measured has not been passed.
static int gate_status(const struct gpui_compare_options *options,
                       const struct gpui_comparison *comparison) {
    uint32_t pid = comparison->pair.shared->process->header.pid;
    if (options->fail_above > 0 && comparison->verdict == GPUI_UNMEASURED) {
        gpui_message("--fail-above: pid %u did too little GPU work to be measured", pid);
        return GPUI_EXIT_ERROR;
    }
    double slowdown = gpui_worst_slowdown(comparison);
    if (options->fail_above > 0 && slowdown > options->fail_above) {
        gpui_message("pid %u is %.3fx slower, above %g", pid, slowdown, options->fail_above);
        return GPUI_EXIT_THRESHOLD;
    }
    return 0;
}

static void warn_of_levels(const struct gpui_pair *pair) {
    // Within its opening, the level auto is the full one, but for graphs, which get a note.
    if (pair->alone->process->header.level != pair->shared->process->header.level &&
        !(pair->alone->has_gpu_times && pair->shared->has_gpu_times)) {
        gpui_message("pid %u was recorded at the %s level and its baseline at the %s one, so the "
                     "cost of tracing is part of the difference",
                     pair->shared->process->header.pid, gpui_level_name(pair->shared->process),
                     gpui_level_name(pair->alone->process));
    }
}

// A neighbour may run the same program on other work. Once a baseline has met its own job, which
// comes first, such a process is only its look-alike.
static bool is_look_alike(const struct gpui_comparison *comparison, struct gpui_intern *matched) {
    const struct gpui_process *baseline = comparison->pair.alone->process;
    const struct gpui_process *process = comparison->pair.shared->process;
    uint64_t *has_met_its_job = gpui_lookup(matched, baseline->id, strlen(baseline->id));
    *has_met_its_job |= !comparison->different_work;
    bool look_alike = comparison->different_work && *has_met_its_job &&
                      strcmp(comparison->pair.paired_by, "executable") == 0 &&
                      !gpui_same_command(&baseline->header, &process->header);
    if (look_alike) {
        gpui_message("pid %u runs the program of pid %u on other work, so it is not compared; "
                     "--pair %u=%u would",
                     process->header.pid, baseline->header.pid, baseline->header.pid,
                     process->header.pid);
    }
    return look_alike;
}

// Each job's pairs come with the worst first. `met` counts them.
static bool is_among_worst(const struct gpui_pair *pair, struct gpui_intern *met) {
    const struct gpui_job *job = pair->shared->job_process->job;
    uint64_t before = (*gpui_lookup(met, &(uintptr_t){(uintptr_t)job}, sizeof(uintptr_t)))++;
    return !job || job->members.count <= GPUI_RANKS_ALWAYS_IN_FULL ||
           before < GPUI_WORST_RANKS_IN_FULL;
}

static int print_comparisons(const struct gpui_compare_options *options, const gpui_pairs *pairs,
                             const struct input *shared) {
    int status = 0;
    size_t left_out = 0;
    struct gpui_intern matched = {0};
    struct gpui_intern ranks_met = {0};
    struct gpui_text_report text = {.details = options->details};
    struct gpui_page *page = gpui_page_begin(options->html.path, &shared->processes);
    struct gpui_json json =
        options->as_json ? gpui_json_begin_document("pairs") : (struct gpui_json){0};
    for (size_t i = 0; i < pairs->count; i++) {
        struct gpui_pair pair = pairs->items[i];
        pair.scaling = options->scaling;
        bool in_text = options->all || is_among_worst(&pair, &ranks_met);
        left_out += !in_text;
        if (!in_text && !options->as_json && !page && options->fail_above <= 0) {
            continue;
        }
        struct gpui_comparison comparison = gpui_compare(pair, shared->reporter);
        if (!is_look_alike(&comparison, &matched)) {
            warn_of_levels(&pair);
            if (options->as_json) {
                gpui_json_comparison(&json, &comparison);
            } else if (in_text) {
                gpui_text_add_comparison(&text, &comparison);
            }
            gpui_page_add_comparison(page, &comparison);
            int gate = gate_status(options, &comparison);
            status = status == GPUI_EXIT_THRESHOLD || !gate ? status : gate;
        }
        gpui_comparison_free(&comparison);
    }
    gpui_text_end_report(&text);
    if (options->as_json) {
        gpui_json_end_document(&json);
    } else if (left_out) {
        printf("These were the worst ranks; --all gives the other %zu too.\n", left_out);
    }
    gpui_intern_free(&matched);
    gpui_intern_free(&ranks_met);
    bool written = gpui_page_end(page, &options->html);
    return written ? status : GPUI_EXIT_ERROR;
}

// Returns whether every job of the lone run was found in the shared one.
static bool check_partners(const gpui_profiles *alone, const gpui_pairs *pairs) {
    gpui_profiles unpaired = gpui_find_unpaired(alone, pairs);
    for (size_t i = 0; i < unpaired.count; i++) {
        const struct gpui_header *header = &unpaired.items[i]->process->header;
        gpui_message("pid %u of the lone run (%.60s) has no partner in the shared run", header->pid,
                     header->command);
    }
    free((void *)unpaired.items);
    return !unpaired.count;
}

static int run(int argc, char **argv) {
    struct gpui_compare_options options = {0};
    gpui_read_compare_options(argc, argv, &options);
    struct input inputs[2] = {0};
    if (options.html.path) {
        gpui_outlive_reader();
    }
    bool writable = !options.html.path || gpui_check_output(&options.html);
    bool opened = writable && open_input(&options, 0, &inputs[0]);
    if (writable && options.input_count == 2) {
        opened &= open_input(&options, 1, &inputs[1]);
    }
    const struct input *shared = &inputs[options.input_count - 1];
    gpui_pairs pairs = opened ? find_pairs(&options, &inputs[0], shared) : (gpui_pairs){0};
    drop_hidden(&pairs);
    if (!options.pairs.count) {
        gpui_pass_over_earlier_runs(&pairs, shared == inputs ? NULL : &shared->processes);
        gpui_put_worst_ranks_first(shared->reporter, &pairs);
    }
    int status = pairs.count ? print_comparisons(&options, &pairs, shared) : GPUI_EXIT_ERROR;
    bool expects_all = pairs.count && options.input_count == 2 && !options.pairs.count &&
                       !options.narrowing.names.count;
    if (expects_all && !check_partners(&inputs[0].profiles, &pairs) && options.fail_above > 0 &&
        !status) {
        status = GPUI_EXIT_ERROR;
    }
    free(pairs.items);
    free(options.pairs.items);
    gpui_narrowing_free(&options.narrowing);
    close_input(&inputs[0]);
    close_input(&inputs[1]);
    return status;
}

const struct gpui_command gpui_compare_command = {
    "compare", "say what each process lost against its run alone, and why",
    "usage: gpuinterpose compare [OPTION...] ALONE SHARED\n"
    "       gpuinterpose compare [OPTION...] FOLDER\n\n"
    "Says how much slower each job of SHARED is than in ALONE, through what, and because of which\n"
    "process. Each is a folder, a trace or a merged file. Given one, it finds both runs in it.\n\n"
    "  --details            add the tables: where a step's time goes, and the kernels\n"
    "  --json               print JSON\n"
    "  --html FILE          also write a web page that works offline, with charts and a timeline\n"
    "  --pair ALONE=SHARED  compare just these two, each a pid, label or id; may be repeated\n"
    "  --step NAME          the kernel or NVTX range with which each step begins\n"
    "  --scaling KIND       with more ranks than ALONE: weak, each does the same work, or strong,\n"
    "                       they share it (default: told from the kernels)\n"
    "  --all                print every rank of a large job, and not just the worst\n"
    "  --fail-above RATIO   exit with status 1 if a slowdown is above RATIO\n" GPUI_FORCE_HELP
        GPUI_NARROWING_HELP "\n"
    "example: gpuinterpose compare alone shared\n",
    run};
