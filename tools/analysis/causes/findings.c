#include "tools/analysis/causes/findings.h"

#include <math.h>
#include <string.h>

// Samples place a thread on a core only roughly, so a smaller share may be a passer-by's.
#define MIN_CULPRIT_SHARE 0.03

void gpui_finding_blame(struct gpui_finding *finding, const struct gpui_host_process *host_process,
                        double share, bool suspected) {
    if (share <= 0) {
        return;
    }
    for (size_t i = 0; i < finding->culprits.count; i++) {
        if (finding->culprits.items[i].host_process == host_process) {
            finding->culprits.items[i].share += share;
            finding->culprits.items[i].suspected &= suspected;
            return;
        }
    }
    *GPUI_APPEND(finding->culprits) = (struct gpui_culprit){host_process, share, suspected};
}

static int by_share_falling(const void *left, const void *right) {
    return GPUI_ORDER(((const struct gpui_culprit *)right)->share,
                      ((const struct gpui_culprit *)left)->share);
}

void gpui_finding_rank_culprits(struct gpui_finding *finding) {
    GPUI_SORT(finding->culprits, by_share_falling);
    // Among very many equal neighbours each is small, and none is a passer-by.
    double least = fmin(MIN_CULPRIT_SHARE, gpui_ratio(0.5, (double)finding->culprits.count));
    while (finding->culprits.count &&
           finding->culprits.items[finding->culprits.count - 1].share < least) {
        finding->culprits.count--;
    }
}

static char *name_pid(const struct gpui_host_process *host_process,
                      const struct gpui_host_process *job) {
    char *text = gpui_format("pid %u", host_process->pid);
    uint64_t view =
        host_process->traced ? host_process->pid_namespace : host_process->shell_namespace;
    if (view == job->pid_namespace) {
        return text;
    }
    if (view == GPUI_ROOT_PID_NAMESPACE) {
        gpui_say(&text, "of the host");
    } else {
        gpui_say(&text, "of %s container",
                 job->pid_namespace == GPUI_ROOT_PID_NAMESPACE ? "a" : "another");
    }
    if (host_process->shell_pid && host_process->shell_pid != host_process->pid &&
        host_process->shell_namespace == GPUI_ROOT_PID_NAMESPACE) {
        gpui_say(&text, "(pid %u of the host)", host_process->shell_pid);
    }
    return text;
}

char *gpui_finding_name_culprits(const struct gpui_finding *finding,
                                 const struct gpui_host_process *job) {
    if (!finding->culprits.count) {
        return gpui_format("another process");
    }
    const struct gpui_host_process *host_process = finding->culprits.items[0].host_process;
    bool other_user = host_process->user[0] && strcmp(host_process->user, job->user) != 0;
    bool other_job = host_process->job[0] && strcmp(host_process->job, job->job) != 0;
    char *text = name_pid(host_process, job);
    if (other_user || other_job) {
        gpui_say(&text, "(%s%s%s%s)", other_user ? "user " : "",
                 other_user ? host_process->user : "", other_user && other_job ? ", " : "",
                 other_job ? host_process->job : "");
    }
    if (finding->culprits.count > 1) {
        gpui_say(&text, "and %zu more", finding->culprits.count - 1);
    }
    return text;
}

char *gpui_finding_advice_now(const struct gpui_finding *finding) {
    char *text = finding->advice ? gpui_format("%s", finding->advice) : NULL;
    if (finding->action) {
        gpui_say(&text, "%s", finding->action);
    }
    return text;
}

void gpui_say(char **text, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    char *sentence = gpui_format_list(format, arguments);
    va_end(arguments);
    char *joined = gpui_format("%s%s%s", *text ? *text : "", *text ? " " : "", sentence);
    free(sentence);
    free(*text);
    *text = joined;
}

void gpui_finding_free(struct gpui_finding *finding) {
    free(finding->culprits.items);
    free(finding->evidence);
    free(finding->advice);
    free(finding->action);
}

void gpui_findings_free(gpui_findings *findings) {
    for (size_t i = 0; i < findings->count; i++) {
        gpui_finding_free(&findings->items[i]);
    }
    free(findings->items);
}

void gpui_add_note(gpui_notes *notes, const char *cause, const char *advice, const char *format,
                   ...) {
    va_list arguments;
    va_start(arguments, format);
    *GPUI_APPEND(*notes) = (struct gpui_note){cause, gpui_format_list(format, arguments),
                                              advice ? gpui_format("%s", advice) : NULL};
    va_end(arguments);
}

void gpui_notes_free(gpui_notes *notes) {
    for (size_t i = 0; i < notes->count; i++) {
        free(notes->items[i].evidence);
        free(notes->items[i].advice);
    }
    free(notes->items);
}
