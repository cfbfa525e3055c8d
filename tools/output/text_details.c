// report --details: the tables of one process.
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "tools/output/text_parts.h"
#include "tools/output/tracing_cost.h"
#include "tools/output/words.h"

enum {
    NAME_COLUMNS = 47,
    SITES_SHOWN = 5,
    RANGES_SHOWN = 3, // of a site
};

static void print_heading(const struct gpui_report *report) {
    const struct gpui_profile *profile = report->profile;
    const struct gpui_process *process = profile->process;
    const struct gpui_header *header = &process->header;
    printf("%s%s%s\n", gpui_colour(GPUI_BOLD), gpui_process_phrase(process, GPUI_COLUMNS).text,
           gpui_colour(GPUI_PLAIN));
    gpui_print_paragraph(
        "On %s from +%.3f s for %s, at the %s level; ended: %s; id %s.", header->host,
        report->started_ns / 1e9,
        gpui_time_phrase((double)gpui_between(header->anchor_ns, process->end_ns)).text,
        gpui_level_name(process), gpui_ended_name(process->ended), process->id);
    if (header->rank >= 0 && header->world_size) {
        printf("Rank %d of %u.\n", header->rank, header->world_size);
    }
    for (size_t i = 0; i < profile->devices.count; i++) {
        const struct gpui_device *device =
            gpui_device_of(&process->names, profile->devices.items[i]);
        gpui_print_paragraph("GPU %" PRIu64 ": %s, %s", profile->devices.items[i] - 1,
                             device->model, device->uuid);
    }
    if (gpui_is_outside(process)) {
        return;
    }
    gpui_print_paragraph(
        "Calls: %" PRIu64 " launches, %" PRIu64 " copies, %" PRIu64 " syncs, %" PRIu64
        " to allocate or free, %" PRIu64 " others.",
        gpui_count_calls(profile, GPUI_CALL_LAUNCH), gpui_count_calls(profile, GPUI_CALL_COPY),
        gpui_count_calls(profile, GPUI_CALL_SYNC), gpui_count_calls(profile, GPUI_CALL_ALLOC),
        gpui_count_calls(profile, GPUI_CALL_OTHER));
}

static void print_step(const struct gpui_ledger *ledger) {
    printf("Over the whole run, a %s takes %s (the mean of %" PRIu64 " steady ones, of %" PRIu64
           ").\n",
           gpui_unit_name(ledger), gpui_time_phrase(gpui_step_ns(ledger)).text,
           ledger->steps->steady_count, ledger->steps->count);
    gpui_print_tracing_cost(ledger);
    if (ledger->serves) {
        printf("Waiting for requests, %.0f%% of the time, is left out.\n",
               gpui_percent_of_run(ledger, ledger->idle_ns));
    }
}

static void print_ledger(const struct gpui_report *report) {
    const struct gpui_ledger *ledger = &report->ledger;
    if (!ledger->steps->steady_count) {
        puts("It did too little GPU work to have steps.");
        return;
    }
    if (gpui_sees_from_outside(ledger)) {
        puts("Its steps cannot be seen, so these times are for each second.");
    } else {
        print_step(ledger);
    }
    double whole_ns = ledger->sums.time_ns - ledger->idle_ns;
    printf("\n  %9s  share  where the time goes\n", "time");
    for (enum gpui_bucket bucket = 0; bucket < GPUI_BUCKETS; bucket++) {
        if (ledger->sums.bucket_ns[bucket] >= GPUI_LEAST_SHARE_SHOWN * whole_ns) {
            printf("  %9s  %4.0f%%  %s\n",
                   gpui_time_phrase(gpui_per_step(ledger, ledger->sums.bucket_ns[bucket])).text,
                   100 * ledger->sums.bucket_ns[bucket] / whole_ns,
                   gpui_bucket_names[bucket].title);
        }
    }
    if (report->findings.count) {
        gpui_print_findings_table(ledger, &report->findings);
    }
}

// A table's names, for the rows that are shown.
struct names {
    struct gpui_phrase of_row[GPUI_TABLE_ROWS];
};

static struct names kernel_names(const struct gpui_profile *profile) {
    size_t shown = gpui_min(profile->kernels.rows.count, GPUI_TABLE_ROWS);
    char *titles[GPUI_TABLE_ROWS] = {0};
    for (size_t i = 0; i < shown; i++) {
        titles[i] = gpui_kernel_title(profile->process, profile->kernels.rows.items[i].key);
    }
    struct names names;
    gpui_fit_functions((const char *const *)titles, shown, NAME_COLUMNS, names.of_row);
    for (size_t i = 0; i < shown; i++) {
        free(titles[i]);
    }
    return names;
}

static struct gpui_phrase copy_name(const struct gpui_profile *profile,
                                    const struct gpui_row *row) {
    const char *memory = gpui_copy_host_memory(row->key);
    char rate[32] = "";
    if (profile->has_gpu_times) {
        double per_second = gpui_ratio((double)row->bytes * 1e9, (double)row->times.total_ns);
        snprintf(rate, sizeof rate, " at %.16s/s", gpui_size_phrase(per_second).text);
    }
    char *name = gpui_format("%s%s%s, %s%s", gpui_copy_direction(row->key), memory ? ", " : "",
                             memory ? memory : "", gpui_size_phrase((double)row->bytes).text, rate);
    struct gpui_phrase phrase = gpui_fit(name, NAME_COLUMNS);
    free(name);
    return phrase;
}

static char *both_names(const struct gpui_api_name *api) {
    return api->runtime_name[0] ? gpui_format("%s (%s)", api->runtime_name, api->name)
                                : gpui_format("%s", api->name);
}

static struct gpui_phrase api_name(const struct gpui_profile *profile, const struct gpui_row *row) {
    char *name = both_names(gpui_api_of(&profile->process->names, row->key));
    struct gpui_phrase phrase = gpui_fit(name, NAME_COLUMNS);
    free(name);
    return phrase;
}

static struct names name_each(const struct gpui_profile *profile, const struct gpui_table *table,
                              __typeof__(api_name) *name_of) {
    struct names names = {0};
    for (size_t i = 0; i < table->rows.count && i < GPUI_TABLE_ROWS; i++) {
        names.of_row[i] = name_of(profile, &table->rows.items[i]);
    }
    return names;
}

static struct names range_names(const struct gpui_ranges *ranges) {
    struct names names = {0};
    for (size_t i = 0; i < ranges->times.rows.count && i < GPUI_TABLE_ROWS; i++) {
        names.of_row[i] =
            gpui_fit(gpui_range_in_row(ranges, &ranges->times.rows.items[i])->title, NAME_COLUMNS);
    }
    return names;
}

static void print_table(const char *title, const struct gpui_table *table, struct names names) {
    if (!table->rows.count) {
        return;
    }
    printf("\n  %7s %8s %7s %7s %7s %7s  %s\n", "total", "count", "mean", "p50", "p90", "p99",
           title);
    for (size_t i = 0; i < table->rows.count && i < GPUI_TABLE_ROWS; i++) {
        const struct gpui_row *row = &table->rows.items[i];
        const struct gpui_durations *times = &row->times;
        if (!times->count) {
            printf("  %7s %8" PRIu64 " %31s  %s\n",
                   row->unsampled_ns ? gpui_time_phrase((double)row->unsampled_ns).text : "-",
                   gpui_max(row->calls, row->unsampled), "", names.of_row[i].text);
            continue;
        }
        printf("  %7s %8" PRIu64 " %7s %7s %7s %7s  %s\n",
               gpui_time_phrase((double)gpui_row_total_ns(row)).text, times->count + row->unsampled,
               gpui_time_phrase(gpui_durations_mean_ns(times)).text,
               gpui_time_phrase(gpui_durations_percentile_ns(times, 0.5)).text,
               gpui_time_phrase(gpui_durations_percentile_ns(times, 0.9)).text,
               gpui_time_phrase(gpui_durations_percentile_ns(times, 0.99)).text,
               names.of_row[i].text);
    }
    gpui_print_rows_left_out(table->rows.count);
}

static void print_site_ranges(const struct gpui_call_site *site) {
    for (size_t i = 0; i < site->ranges.count && i < RANGES_SHOWN; i++) {
        const struct gpui_calls_in_range *calls = &site->ranges.items[i];
        printf("%26s %s", "range", gpui_fit(calls->kind->title, NAME_COLUMNS).text);
        if (calls->total_ns < site->total_ns) {
            printf(", for %s of that", gpui_time_phrase((double)calls->total_ns).text);
        }
        putchar('\n');
    }
}

static void print_call_sites(const gpui_call_sites *sites) {
    if (sites->count) {
        printf("\n  %7s %8s  call sites that waited longest; brief calls are estimated from a "
               "sample\n",
               "total", "count");
    }
    for (size_t i = 0; i < sites->count && i < SITES_SHOWN; i++) {
        const struct gpui_call_site *site = &sites->items[i];
        char *name = both_names(site->api);
        printf("  %7s %8" PRIu64 "  %s\n", gpui_time_phrase((double)site->total_ns).text,
               site->calls, gpui_fit(name, 78).text);
        free(name);
        print_site_ranges(site);
        gpui_print_frames(site);
    }
}

void gpui_text_details(const struct gpui_report *report, const struct gpui_sites *sites) {
    const struct gpui_profile *profile = report->profile;
    print_heading(report);
    print_ledger(report);
    bool is_sample = gpui_has_summaries(profile->process);
    if (is_sample) {
        putchar('\n');
        bool has_nodes =
            profile->launches.graphs && profile->process->header.flags & GPUI_GRAPH_NODES;
        gpui_print_paragraph(
            "Below, the counts of kernels, calls and ranges are exact%s. Their "
            "times are from a sample: the calls that have records, %.1f%% of all.%s",
            gpui_is_narrowed(profile->process) ? " but for the edges of this part" : "",
            100 * gpui_recorded_share(profile),
            has_nodes ? " The kernels inside graphs are only those of the opening." : "");
    }
    print_table("kernels, on the GPU", &profile->kernels, kernel_names(profile));
    print_table(profile->has_gpu_times ? "copies, on the GPU"
                : is_sample            ? "copies that have records, timed by their calls"
                                       : "copies, timed by their calls",
                &profile->copies, name_each(profile, &profile->copies, copy_name));
    gpui_print_transfers(&report->ledger);
    print_table("calls, on the host", &profile->apis, name_each(profile, &profile->apis, api_name));
    print_table("NVTX ranges, on the host", &sites->ranges.times, range_names(&sites->ranges));
    gpui_print_failures(&sites->failed);
    print_call_sites(&sites->slowest);
}
