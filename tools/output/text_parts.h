// The text that reports and comparisons have in common.
#ifndef GPUI_OUTPUT_TEXT_PARTS_H
#define GPUI_OUTPUT_TEXT_PARTS_H

#include "tools/output/outputs.h"
#include "tools/output/sentences/explanation.h"
#include "tools/output/text.h"

enum {
    GPUI_TABLE_ROWS = 10 // the JSON has them all
};

// A bucket with less of a step than this gets no row.
#define GPUI_LEAST_SHARE_SHOWN 0.0001

// "label: command (pid 12)".
struct gpui_phrase gpui_process_phrase(const struct gpui_process *process, size_t columns);
struct gpui_phrase gpui_host_process_phrase(const struct gpui_host_process *host_process,
                                            size_t columns);

// "step", or "launch" where there is no period.
const char *gpui_unit_name(const struct gpui_ledger *ledger);

void gpui_print_findings_table(const struct gpui_ledger *ledger, const gpui_findings *findings);
void gpui_print_finding_row(double lost_ns, double share, const char *cause, const char *culprit);

// Frees the notes.
void gpui_print_explanations(const gpui_findings *findings, gpui_explanations notes);
void gpui_print_rows_left_out(size_t rows);
void gpui_print_frames(const struct gpui_call_site *site);

void gpui_print_transfers(const struct gpui_ledger *ledger);
void gpui_print_failures(const gpui_call_sites *sites);

#endif
