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

static void print_row(const struct gpui_player *player) {
    const struct gpui_header *header = &player->process->header;
    const struct gpui_standing *standing = &player->standing;
    char rank[16] = "-";
    if (header->rank >= 0) {
        snprintf(rank, sizeof rank, "%d", header->rank);
    }
    char *cause = standing->cause ? gpui_format("%s, %s", gpui_time_phrase(standing->cause_ns).text,
                                                standing->cause)
                                  : gpui_format("-");
    printf("  %5s  %s %8u %8s %8s %9s %10s  %s\n", rank, gpui_pad(header->host, HOST_COLUMNS).text,
           header->pid, time_or_dash(standing->step_ns).text,
           time_or_dash(standing->bucket_ns[GPUI_BUCKET_EXCHANGE]).text,
           time_or_dash(standing->bucket_ns[GPUI_BUCKET_PEER_WAIT]).text,
           time_or_dash(standing->delay_ns).text, gpui_fit(cause, CAUSE_COLUMNS).text);
    free(cause);
}

void gpui_text_lineup(const struct gpui_lineup *lineup) {
    const struct gpui_process *first = lineup->players.items[0]->process;
    size_t count = lineup->players.count;
    const char *hosts = lineup->hosts > 1 ? "hosts" : "host";
    const char *launcher = gpui_launcher_name(first);
    if (!lineup->team) {
        printf("%zu jobs on %zu %s, the worst first:\n", count, lineup->hosts, hosts);
    } else {
        char *ranks = count < gpui_world_size(first)
                          ? gpui_format("%zu of the %u ranks", count, gpui_world_size(first))
                          : gpui_format("%zu ranks", count);
        gpui_print_paragraph("%s of %s on %zu %s%s%s, the worst first:", ranks,
                             gpui_base_name(first->header.executable), lineup->hosts, hosts,
                             launcher ? ", started by " : "", launcher ? launcher : "");
        free(ranks);
    }
    printf("\n  %5s  %-*s %8s %8s %8s %9s %10s  %s\n", "rank", HOST_COLUMNS, "host", "pid", "step",
           "exchange", "peer-wait", "waited for", "its own largest loss");
    for (size_t i = 0; i < count && i < RANKS_SHOWN; i++) {
        print_row(lineup->players.items[i]);
    }
    if (count > RANKS_SHOWN) {
        printf("  and %zu more; --json has them all\n", count - RANKS_SHOWN);
    }
}

static void write_row(struct gpui_json *json, const struct gpui_player *player) {
    const struct gpui_header *header = &player->process->header;
    const struct gpui_standing *standing = &player->standing;
    double unknown = standing->step_ns > 0 ? 0 : NAN; // added to each, which makes them null
    gpui_json_open(json, NULL, '{');
    gpui_json_text(json, "id", player->process->id);
    gpui_json_number(json, "rank", header->rank >= 0 ? (double)header->rank : NAN);
    gpui_json_text(json, "host", header->host);
    gpui_json_count(json, "pid", header->pid);
    gpui_json_seconds(json, "step_seconds", unknown + standing->step_ns);
    gpui_json_seconds(json, "exchange_seconds",
                      unknown + standing->bucket_ns[GPUI_BUCKET_EXCHANGE]);
    gpui_json_seconds(json, "peer_wait_seconds",
                      unknown + standing->bucket_ns[GPUI_BUCKET_PEER_WAIT]);
    gpui_json_seconds(json, "waited_for_seconds", unknown + standing->delay_ns);
    gpui_json_seconds(json, "lost_seconds", unknown + standing->lost_ns);
    gpui_json_text(json, "cause", standing->cause);
    gpui_json_close(json, '}');
}

void gpui_json_lineups(struct gpui_json *json, const gpui_lineups *lineups) {
    gpui_json_open(json, "summaries", '[');
    for (size_t i = 0; i < lineups->count; i++) {
        const struct gpui_lineup *lineup = &lineups->items[i];
        const struct gpui_process *first = lineup->players.items[0]->process;
        if (lineup->players.count < 2) {
            continue;
        }
        gpui_json_open(json, NULL, '{');
        gpui_json_text(json, "launcher", lineup->team ? gpui_launcher_name(first) : NULL);
        gpui_json_number(json, "world_size", lineup->team ? (double)gpui_world_size(first) : NAN);
        gpui_json_count(json, "hosts", lineup->hosts);
        gpui_json_open(json, "ranks", '[');
        for (size_t j = 0; j < lineup->players.count; j++) {
            write_row(json, lineup->players.items[j]);
        }
        gpui_json_close(json, ']');
        gpui_json_close(json, '}');
    }
    gpui_json_close(json, ']');
}
