// A process's working time as rows of about 100 ms. Any stretch of it is a selection of rows.
#ifndef GPUI_ANALYSIS_LEDGER_ROWS_H
#define GPUI_ANALYSIS_LEDGER_ROWS_H

#include "tools/analysis/host/gpu_use.h"
#include "tools/analysis/ledger/lock_chains.h"
#include "tools/analysis/ledger/mapped.h"
#include "tools/analysis/ledger/sites.h"
#include "tools/analysis/ledger/sums.h"
#include "tools/analysis/ledger/uses.h"

enum gpui_row_kind {
    GPUI_STEADY_ROW,
    GPUI_ODD_ROW,  // unlike a step, as an evaluation is
    GPUI_TAIL_ROW, // steady too, and within one of a server's slowest requests
    GPUI_ROW_KINDS,
};

struct gpui_ledger_row {
    struct gpui_interval when; // the same as that of the other kinds' rows of this time
    enum gpui_row_kind kind;
    GPUI_ARRAY(struct gpui_row_cell) cells; // its sums and uses that are not 0
    gpui_row_sites sites;
    double collecting_share; // of the stretch of heavy collection that it lies in; else 0
};

struct gpui_gpu_sharing {
    const char *side_by_side; // "MPS" or "MIG"; NULL where processes take turns
    uint64_t device;          // on which most was lost
    size_t traced_rivals;
};

// The one that the job waited for longest in a window.
struct gpui_main_loader {
    uint64_t pid;
    const char *name;
    const char *affinity;
    double awaited_ns;
};

// The call with which one of the job's other threads held a step up longest.
struct gpui_side_call {
    const struct gpui_host_process *thread;
    uint64_t api;
    uint64_t stack;
    double lost_ns;
    bool uploads;
};

struct gpui_rows {
    const struct gpui_profile *profile;
    struct gpui_steps steps;
    bool coarse;                              // drawn from calls, with no GPU times
    bool of_history;                          // from the sums of epochs, with no single event
    uint32_t paused_pid;                      // of the neighbour in an experiment; else 0
    GPUI_ARRAY(struct gpui_ledger_row) list;  // in order of their start
    gpui_processes neighbours;                // on the same host at the same time; not owned
    struct gpui_process_table *process_table; // NULL with no steady steps
    const struct gpui_machine *machine;       // may be NULL
    struct gpui_rows *timed_rows;             // these two: see timed_rows.h; both may be NULL
    struct gpui_ledger *timed;
    struct gpui_uses timed_uses; // these two: what that ledger holds
    gpui_site_times timed_sites;
    // These two are taken out, if it is recorded whole and compared with a run that is not.
    double launch_cost_ns;
    double graph_cost_ns; // as the other run measured it

    // What does not add up over time:
    struct gpui_table kernels; // of the steady steps; only for a comparison or an experiment
    struct gpui_site_table sites;
    gpui_mapped_kernels mapped;
    struct gpui_migrated ever_migrated[GPUI_MIGRATION_TYPES]; // in the whole trace
    struct gpui_host_state host;
    struct gpui_gpu_sharing gpu;
    gpui_gpu_users gpu_users; // from outside: of the job's GPUs, by device and falling use
    uint64_t most_used_bytes[GPUI_MAX_GPUS + 1]; // likewise; by gpui_device_place
    struct gpui_main_loader loader;
    struct gpui_lock_log locks;
    struct gpui_side_call side_calls[2];    // on the link, and in the driver
    uint64_t short_device;                  // on which it was short of memory
    struct gpui_last_refusal *last_refusal; // may be NULL
    const char *affinity; // where its submitting threads waited; these three may be NULL
    const char *disk;     // the last that it waited for
    const char *remote;
};

// Set `row_ns`, and leave the rest zero.
struct gpui_row_builder {
    uint64_t row_ns;
    struct gpui_interval when;
    struct gpui_open_row {
        struct gpui_sums sums;
        struct gpui_uses uses;
        gpui_site_times sites;
    } open[GPUI_ROW_KINDS];
};

// Windows come in order. Those of one kind that start within `row_ns` make a row.
void gpui_add_window(struct gpui_row_builder *builder, struct gpui_rows *rows,
                     struct gpui_interval window, enum gpui_row_kind kind,
                     const struct gpui_sums *sums, const struct gpui_uses *uses);
// Of the window that was added last.
void gpui_add_window_sites(struct gpui_row_builder *builder, enum gpui_row_kind kind,
                           const gpui_site_times *sites);
void gpui_close_rows(struct gpui_row_builder *builder, struct gpui_rows *rows);

// To a row that is closed.
void gpui_add_to_row(struct gpui_ledger_row *row, const struct gpui_sums *sums);

void gpui_add_up_row(const struct gpui_rows *rows, const struct gpui_ledger_row *row,
                     struct gpui_sums *sums, struct gpui_uses *uses);

void gpui_rows_free(struct gpui_rows *rows);

#endif
