// One self-contained web page, with the answers of a report or a comparison and a timeline.
#ifndef GPUI_OUTPUT_HTML_PAGE_H
#define GPUI_OUTPUT_HTML_PAGE_H

#include "tools/analysis/report/comparison.h"
#include "tools/output/verdict.h"
#include "tools/trace/output_file.h"

struct gpui_page;

// `run` is what the timeline shows, and must outlive the page. With no `path` there is no page: it
// gives NULL, which the others take and do nothing with.
struct gpui_page *gpui_page_begin(const char *path, const gpui_processes *run);

void gpui_page_add_report(struct gpui_page *page, const struct gpui_report_verdict *verdict);
void gpui_page_add_comparison(struct gpui_page *page, const struct gpui_comparison *comparison);

// Writes the file and frees the page. False, with a message, if it was not written.
bool gpui_page_end(struct gpui_page *page, const struct gpui_output *output);

#endif
