#include "tools/output/text_parts.h"

#include <string.h>

#include "tools/output/words.h"

enum {
    CAUSE_COLUMNS = 18,
    CULPRIT_INDENT = 24 + CAUSE_COLUMNS,
    CULPRIT_COLUMNS = GPUI_COLUMNS - CULPRIT_INDENT - 2,
    MAX_CULPRITS_SHOWN = 8,
    MIN_NAME_COLUMNS = 6,
};

static struct gpui_phrase command_phrase(const char *label, const char *command, uint32_t number,
                                         const struct gpui_process *traced, size_t columns) {
    // The program's folder is the least telling part of a command.
    for (const char *at = command; *at && *at != ' '; at++) {
        command = *at == '/' ? at + 1 : command;
    }
    char pid[48];
    bool is_rank = traced && traced->header.rank >= 0 && gpui_world_size(traced) > 1;
    size_t pid_columns = (size_t)(is_rank ? snprintf(pid, sizeof pid, " (rank %d, pid %u)",
                                                     traced->header.rank, number)
                                          : snprintf(pid, sizeof pid, " (pid %u)", number));
    char *name = gpui_format("%s%s%s", label, label[0] ? ": " : "", command);
    struct gpui_phrase phrase =
        gpui_fit(name, gpui_max(columns, pid_columns + MIN_NAME_COLUMNS) - pid_columns);
    memcpy(phrase.text + strlen(phrase.text), pid, pid_columns + 1);
    free(name);
    return phrase;
}

struct gpui_phrase gpui_process_phrase(const struct gpui_process *process, size_t columns) {
    return command_phrase(process->header.label, process->header.command, process->header.pid,
                          process, columns);
}

struct gpui_phrase gpui_host_process_phrase(const struct gpui_host_process *host_process,
                                            size_t columns) {
    return command_phrase(host_process->label, host_process->command, host_process->pid,
                          host_process->traced, columns);
}

const char *gpui_unit_name(const struct gpui_ledger *ledger) {
    if (!gpui_has_period(ledger->steps)) {
        return "launch";
    }
    return ledger->serves ? "request" : "step";
}

void gpui_print_finding_row(double lost_ns, double share, const char *cause, const char *culprit) {
    printf("  %13s  %4.0f%%  %-*s%s\n", gpui_time_phrase(lost_ns).text, 100 * share,
           culprit[0] ? CAUSE_COLUMNS : 0, cause, culprit);
}

static void print_finding(const struct gpui_finding *finding) {
    size_t count = finding->culprits.count;
    if (!count) {
        gpui_print_finding_row(finding->ns_per_step, finding->share, gpui_cause_name(finding),
                               gpui_what_is_to_blame(finding));
    }
    for (size_t i = 0; i < count && i < MAX_CULPRITS_SHOWN; i++) {
        const struct gpui_culprit *culprit = &finding->culprits.items[i];
        char share[16] = "";
        if (count > 1 || culprit->share < 0.9) {
            snprintf(share, sizeof share, ", %.0f%%", 100 * culprit->share);
        }
        const char *doubt = culprit->suspected ? ", suspected" : "";
        size_t columns = CULPRIT_COLUMNS - strlen(share) - strlen(doubt);
        char *text = gpui_format(
            "%s%s%s", gpui_host_process_phrase(culprit->host_process, columns).text, share, doubt);
        if (i == 0) {
            gpui_print_finding_row(finding->ns_per_step, finding->share, gpui_cause_name(finding),
                                   text);
        } else {
            printf("%*s%s\n", CULPRIT_INDENT, "", text);
        }
        free(text);
    }
    if (count > MAX_CULPRITS_SHOWN) {
        printf("%*sand %zu more\n", CULPRIT_INDENT, "", count - MAX_CULPRITS_SHOWN);
    }
}

void gpui_print_findings_table(const struct gpui_ledger *ledger, const gpui_findings *findings) {
    printf("\n  %*s%s  share  cause             caused by\n",
           13 - (int)strlen(gpui_unit_name(ledger)), "lost a ", gpui_unit_name(ledger));
    for (size_t i = 0; i < findings->count; i++) {
        print_finding(&findings->items[i]);
    }
}

static void explain(const char *prefix, const char *cause, const char *evidence,
                    const char *advice) {
    putchar('\n');
    gpui_print_stressed(GPUI_BOLD, prefix[0] ? 0 : 1, "%s%s: %s %s", prefix, cause, evidence,
                        advice ? advice : "");
}

void gpui_print_explanations(const gpui_findings *findings, gpui_explanations notes) {
    for (size_t i = 0; i < findings->count; i++) {
        struct gpui_explanation words = gpui_explain(&findings->items[i]);
        char *advice = gpui_advice_now(&words);
        explain("", words.name, words.evidence, advice);
        free(advice);
        gpui_explanation_free(&words);
    }
    for (size_t i = 0; i < notes.count; i++) {
        explain("note, ", notes.items[i].name, notes.items[i].evidence, notes.items[i].advice);
    }
    gpui_explanations_free(&notes);
}

void gpui_print_rows_left_out(size_t rows) {
    if (rows > GPUI_TABLE_ROWS) {
        printf("  and %zu more; --json has them all\n", rows - GPUI_TABLE_ROWS);
    }
}

void gpui_print_frames(const struct gpui_call_site *site) {
    for (size_t i = 0; i < site->frames.count && i < GPUI_SITE_FRAMES; i++) {
        const struct gpui_frame *frame = &site->frames.items[i];
        char *place = gpui_frame_place(frame);
        struct gpui_phrase where = gpui_fit(place, 34);
        const char *function = frame->symbol.function[0] ? frame->symbol.function : "?";
        printf(
            "%22s%4s %s, %s\n", "", i ? "from" : "in",
            gpui_fit_function(function, 70 - gpui_columns_of(where.text, strlen(where.text))).text,
            where.text);
        free(place);
    }
}
