// Findings, which are measured lost time, and notes, which are things seen but not priced.
#ifndef GPUI_ANALYSIS_CAUSES_FINDINGS_H
#define GPUI_ANALYSIS_CAUSES_FINDINGS_H

#include "tools/analysis/host/host_process.h"

struct gpui_culprit {
    const struct gpui_host_process *host_process; // of the ledger that the finding is drawn from
    double share;                                 // of the finding
    bool suspected;
};

struct gpui_finding {
    const char *cause;
    double ns_per_step;
    double alone_ns; // of that, what it would lose with no neighbour too
    double
        inherent_ns; // of that, what the program's own design costs, and nothing that disturbs it
    double share;    // of the lost time in a comparison, else of the step
    const char *unpriced; // it is seen, and is a note of this name if it gets no time; may be NULL
    GPUI_ARRAY(struct gpui_culprit) culprits;
    char *evidence;
    char *advice;
    char *action; // on a pid, so it holds only here and now, and no page keeps it; may be NULL
};

struct gpui_note {
    const char *cause;
    char *evidence;
    char *advice; // may be NULL
};

typedef GPUI_ARRAY(struct gpui_finding) gpui_findings;
typedef GPUI_ARRAY(struct gpui_note) gpui_notes;

static inline const char *gpui_cause_name(const struct gpui_finding *finding) {
    return finding->cause;
}

// Adds to the process's share. It stays suspected only if all that is added for it is.
void gpui_finding_blame(struct gpui_finding *finding, const struct gpui_host_process *host_process,
                        double share, bool suspected);

// Puts the largest culprit first, and drops those too small to be sure of.
void gpui_finding_rank_culprits(struct gpui_finding *finding);

// "pid 12", or "pid 12 (user ana, slurm job 7) and 2 more", as a new string. The user and the job
// are given where they are not those of `job`, and so is the place where the pid holds.
char *gpui_finding_name_culprits(const struct gpui_finding *finding,
                                 const struct gpui_host_process *job);

// Its advice and then its action, as a new string; NULL if it has neither.
char *gpui_finding_advice_now(const struct gpui_finding *finding);

// Appends a sentence to a text that may be NULL.
void gpui_say(char **text, const char *format, ...) GPUI_PRINTF(2, 3);

void gpui_finding_free(struct gpui_finding *finding);
void gpui_findings_free(gpui_findings *findings);

// `cause` is a constant, and `advice` is copied; the rest is the evidence.
void gpui_add_note(gpui_notes *notes, const char *cause, const char *advice, const char *format,
                   ...) GPUI_PRINTF(4, 5);
void gpui_notes_free(gpui_notes *notes);

#endif
