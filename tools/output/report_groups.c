// report: the summary of a job's ranks, or of the jobs on several hosts, as text and as JSON.
#include <math.h>
#include <stdio.h>

#include "tools/output/json_parts.h"
#include "tools/output/text_parts.h"
#include "tools/output/words.h"

enum {
    RANKS_SHOWN = 16,
    HOST_COLUMNS = 14,
    CAUSE_COLUMNS = 26,
};

static struct gpui_phrase time_or_dash(double time_ns) {
    return time_ns > 0 ? gpui_time_phrase(time_ns) : (struct gpui_phrase){"-"};
}

static void print_row(struct gpui_reporter *reporter, struct gpui_job_process *job_process) {
    const struct gpui_header *header = &job_process->process->header;
    const struct gpui_rank_summary *rank_summary = gpui_rank_summary_of(reporter, job_process);
    char rank[16] = "-";
    if (header->rank >= 0) {
        snprintf(rank, sizeof rank, "%d", header->rank);
    }
    char *cause = rank_summary->cause
                      ? gpui_format("%s, %s", gpui_time_phrase(rank_summary->cause_ns).text,
                                    rank_summary->cause->name)
                      : gpui_format("-");
    printf("  %5s  %s %8u %8s %8s %9s %10s  %s\n", rank, gpui_pad(header->host, HOST_COLUMNS).text,
           header->pid, time_or_dash(rank_summary->step_ns).text,
           time_or_dash(rank_summary->bucket_ns[GPUI_BUCKET_EXCHANGE]).text,
           time_or_dash(rank_summary->bucket_ns[GPUI_BUCKET_PEER_WAIT]).text,
           time_or_dash(rank_summary->delay_ns).text, gpui_fit(cause, CAUSE_COLUMNS).text);
    free(cause);
}

void gpui_text_group(const struct gpui_report_group *group) {
    const struct gpui_process *first = group->job_processes.items[0]->process;
    size_t count = group->job_processes.count;
    const char *hosts = group->hosts > 1 ? "hosts" : "host";
    const char *launcher = gpui_launcher_name(first);
    if (!group->job) {
        printf("%zu jobs on %zu %s, the worst first:\n", count, group->hosts, hosts);
    } else {
        char *ranks = count < gpui_world_size(first)
                          ? gpui_format("%zu of the %u ranks", count, gpui_world_size(first))
                          : gpui_format("%zu ranks", count);
        gpui_print_paragraph("%s of %s on %zu %s%s%s, the worst first:", ranks,
                             gpui_base_name(first->header.executable), group->hosts, hosts,
                             launcher ? ", started by " : "", launcher ? launcher : "");
        free(ranks);
    }
    printf("\n  %5s  %-*s %8s %8s %8s %9s %10s  %s\n", "rank", HOST_COLUMNS, "host", "pid", "step",
           "exchange", "peer-wait", "waited for", "its own largest loss");
    for (size_t i = 0; i < count && i < RANKS_SHOWN; i++) {
        print_row(group->reporter, group->job_processes.items[i]);
    }
    if (count > RANKS_SHOWN) {
        printf("  and %zu more; --json has them all\n", count - RANKS_SHOWN);
    }
}

static void write_row(struct gpui_json *json, struct gpui_reporter *reporter,
                      struct gpui_job_process *job_process) {
    const struct gpui_header *header = &job_process->process->header;
    const struct gpui_rank_summary *rank_summary = gpui_rank_summary_of(reporter, job_process);
    double unknown = rank_summary->step_ns > 0 ? 0 : NAN; // added to each, which makes them null
    gpui_json_open(json, NULL, '{');
    gpui_json_text(json, "id", job_process->process->id);
    gpui_json_number(json, "rank", header->rank >= 0 ? (double)header->rank : NAN);
    gpui_json_text(json, "host", header->host);
    gpui_json_count(json, "pid", header->pid);
    gpui_json_seconds(json, "step_seconds", unknown + rank_summary->step_ns);
    gpui_json_seconds(json, "exchange_seconds",
                      unknown + rank_summary->bucket_ns[GPUI_BUCKET_EXCHANGE]);
    gpui_json_seconds(json, "peer_wait_seconds",
                      unknown + rank_summary->bucket_ns[GPUI_BUCKET_PEER_WAIT]);
    gpui_json_seconds(json, "waited_for_seconds", unknown + rank_summary->delay_ns);
    gpui_json_seconds(json, "lost_seconds", unknown + rank_summary->lost_ns);
    gpui_json_text(json, "cause", rank_summary->cause ? rank_summary->cause->name : NULL);
    gpui_json_close(json, '}');
}

void gpui_json_groups(struct gpui_json *json, const gpui_report_groups *groups) {
    gpui_json_open(json, "summaries", '[');
    for (size_t i = 0; i < groups->count; i++) {
        const struct gpui_report_group *group = &groups->items[i];
        const struct gpui_process *first = group->job_processes.items[0]->process;
        if (group->job_processes.count < 2) {
            continue;
        }
        gpui_json_open(json, NULL, '{');
        gpui_json_text(json, "launcher", group->job ? gpui_launcher_name(first) : NULL);
        gpui_json_number(json, "world_size", group->job ? (double)gpui_world_size(first) : NAN);
        gpui_json_count(json, "hosts", group->hosts);
        gpui_json_open(json, "ranks", '[');
        for (size_t j = 0; j < group->job_processes.count; j++) {
            write_row(json, group->reporter, group->job_processes.items[j]);
        }
        gpui_json_close(json, ']');
        gpui_json_close(json, '}');
    }
    gpui_json_close(json, ']');
}
