// A job's step time over its run.
#include <math.h>

#include "tools/output/html/builder.h"

void gpui_page_write_time_series(struct gpui_page *page, const struct gpui_ledger *ledger,
                                 const gpui_findings *findings) {
    struct gpui_json *json = &page->answers->json;
    const struct gpui_process *process = ledger->profile->process;
    struct gpui_interval span = gpui_steady_span(ledger->steps);
    if (!ledger->process_table) {
        return;
    }
    gpui_json_open(json, "time_series", '{');
    gpui_json_open(json, "span", '[');
    gpui_json_packed(json, 0, gpui_page_time(page, process, span.start_ns));
    gpui_json_packed(json, 1, gpui_page_time(page, process, span.end_ns));
    gpui_json_close(json, ']');
    // For each block, the time since the last one began, and its mean step.
    gpui_json_open(json, "blocks", '[');
    uint64_t last_ns = span.start_ns;
    for (size_t i = 0; i < ledger->steps->blocks.count; i++) {
        struct gpui_block block = ledger->steps->blocks.items[i];
        gpui_json_packed(json, 2 * i, (int64_t)(block.start_ns - last_ns));
        gpui_json_packed(json, 2 * i + 1, llround(gpui_block_step_ns(ledger, block)));
        last_ns = block.start_ns;
    }
    gpui_json_close(json, ']');
    gpui_page_write_neighbours(json, ledger, findings);
    gpui_json_close(json, '}');
}
