// report, as text: a process's transfers, and its failed calls.
#include <inttypes.h>
#include <stdio.h>

#include "tools/output/links.h"
#include "tools/output/results.h"
#include "tools/output/text_parts.h"
#include "tools/output/words.h"

enum {
    ROUTES_SHOWN = 2 * GPUI_MAX_GPUS,
    ROUTE_INDENT = 59, // of its figures
};

static struct gpui_phrase rate_phrase(double bytes_per_ns) {
    struct gpui_phrase phrase = {"-"};
    if (bytes_per_ns > 0) {
        snprintf(phrase.text, sizeof phrase.text, "%.16s/s",
                 gpui_size_phrase(bytes_per_ns * 1e9).text);
    }
    return phrase;
}

static struct gpui_phrase share_phrase(double part_ns, double whole_ns) {
    struct gpui_phrase phrase = {"-"};
    if (whole_ns > 0) {
        snprintf(phrase.text, sizeof phrase.text, "%.0f%%", 100 * part_ns / whole_ns);
    }
    return phrase;
}

static struct gpui_phrase device_phrase(uint64_t device) {
    struct gpui_phrase phrase = {"a GPU"};
    if (device) {
        snprintf(phrase.text, sizeof phrase.text, "GPU %" PRIu64, device - 1);
    }
    return phrase;
}

static void print_route(const struct gpui_ledger *ledger, const struct gpui_route *route) {
    struct gpui_phrase own = device_phrase(route->device);
    struct gpui_phrase peer = device_phrase(route->peer);
    const char *other = route->direction == GPUI_NO_CROSSING ? peer.text : "host";
    printf(
        "  %7s %8" PRIu64 " %10s %10s %7s %8s  ", gpui_size_phrase((double)route->bytes).text,
        route->copies, rate_phrase(gpui_bytes_per_ns(route->timed)).text,
        rate_phrase(gpui_link_bytes_per_ns(ledger->rows->machine, ledger->profile->process, route))
            .text,
        share_phrase(route->beside_copies_ns, route->timed.time_ns).text,
        share_phrase(route->beside_kernels_ns, route->timed.time_ns).text);
    char trouble[48] = "";
    if (route->failed || route->unwaited) {
        snprintf(trouble, sizeof trouble, ", %" PRIu64 " %s",
                 route->failed ? route->failed : route->unwaited,
                 route->failed ? "failed" : "unwaited");
    }
    gpui_print_rest(ROUTE_INDENT, "%s to %s%s%s",
                    route->direction == GPUI_UPLOAD ? other : own.text,
                    route->direction == GPUI_UPLOAD ? own.text : other,
                    route->through_host ? " by the host" : "", trouble);
}

static void print_routes(const struct gpui_ledger *ledger) {
    const struct gpui_transfers *transfers = &ledger->profile->transfers;
    printf("\n%39s %16s\n  %7s %8s %10s %10s %7s %8s  transfers\n", "rate of", "time beside",
           "bytes", "count", "the copies", "the link", "copies", "kernels");
    uint64_t asynchronous = 0;
    for (size_t i = 0; i < transfers->routes.count; i++) {
        asynchronous += transfers->routes.items[i].asynchronous;
        if (i < ROUTES_SHOWN) {
            print_route(ledger, &transfers->routes.items[i]);
        }
    }
    if (transfers->routes.count > ROUTES_SHOWN) {
        printf("  and %zu more; --json has them all\n", transfers->routes.count - ROUTES_SHOWN);
    }
    if (asynchronous && transfers->unwaited.all_covered) {
        printf("  Every asynchronous copy was waited for (%" PRIu64 " of them).\n", asynchronous);
    }
    if (transfers->unwaited.waited_by_chance) {
        gpui_print_item("  ",
                        "No sync waited for %" PRIu64
                        " of them, only a later blocking copy on the default stream; a timer that "
                        "stops before that misses them.",
                        transfers->unwaited.waited_by_chance);
    }
}

static void print_broadcast(const struct gpui_process *process,
                            const struct gpui_broadcast *broadcast) {
    char *text = gpui_format("One buffer of %s went to %zu GPUs by %s, %" PRIu64 " time%s.",
                             gpui_size_phrase((double)broadcast->bytes).text, broadcast->leg_count,
                             gpui_familiar_name(gpui_api_of(&process->names, broadcast->api)),
                             broadcast->count, broadcast->count > 1 ? "s" : "");
    if (broadcast->timed_count) {
        gpui_say(&text, "The whole broadcast takes %s: %s in all.",
                 gpui_time_phrase(broadcast->whole.time_ns / (double)broadcast->timed_count).text,
                 rate_phrase(gpui_bytes_per_ns(broadcast->whole)).text);
    }
    putchar('\n');
    gpui_print_paragraph("%s", text);
    free(text);
    printf("  %7s %10s %10s  result\n", "to", "rate", "overlapped");
    for (size_t i = 0; i < broadcast->leg_count; i++) {
        const struct gpui_broadcast_leg *leg = &broadcast->legs[i];
        printf("  %7s %10s %10s  ", device_phrase(leg->device).text,
               rate_phrase(gpui_bytes_per_ns(leg->timed)).text,
               share_phrase(leg->overlapped_ns, leg->timed.time_ns).text);
        if (leg->failed) {
            printf("%" PRIu64 " failed: %s\n", leg->failed,
                   gpui_result_phrase(leg->result, gpui_result_name(leg->result)).text);
        } else {
            puts("success");
        }
    }
}

void gpui_print_transfers(const struct gpui_ledger *ledger) {
    const struct gpui_transfers *transfers = &ledger->profile->transfers;
    if (transfers->routes.count) {
        print_routes(ledger);
    }
    for (size_t i = 0; i < transfers->broadcasts.count && i < GPUI_TABLE_ROWS; i++) {
        print_broadcast(ledger->profile->process, &transfers->broadcasts.items[i]);
    }
    gpui_print_rows_left_out(transfers->broadcasts.count);
}

struct gpui_phrase gpui_failure_phrase(const struct gpui_call_site *site) {
    char *text = gpui_format(
        "%s%s%s: %s", gpui_familiar_name(site->api), site->device ? " on " : "",
        site->device ? device_phrase(site->device).text : "",
        gpui_result_phrase(site->result, gpui_failure_name(site->api, site->result)).text);
    struct gpui_phrase phrase = gpui_fit(text, 80);
    free(text);
    return phrase;
}

void gpui_print_failures(const gpui_call_sites *sites) {
    if (sites->count) {
        printf("\n  %16s  calls that failed\n", "count");
    }
    for (size_t i = 0; i < sites->count; i++) {
        const struct gpui_call_site *site = &sites->items[i];
        printf("  %16" PRIu64 "  %s\n", site->calls, gpui_failure_phrase(site).text);
        gpui_print_frames(site);
    }
}
