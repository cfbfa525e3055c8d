#include "tools/output/html/page.h"

#include "tools/output/html/builder.h"
#include "tools/trace/output_file.h"

struct gpui_page *gpui_page_begin(const char *path, const gpui_processes *run) {
    if (!path) {
        return NULL;
    }
    struct gpui_page *page = gpui_allocate(1, sizeof *page);
    *page = (struct gpui_page){
        .run = run,
        .origin_ns = run->count ? gpui_process_wall_start_ns(run->items[0]) : 0,
        .answers = gpui_json_buffer_new(),
        .timeline = gpui_json_buffer_new(),
        .strings = gpui_string_table_start(GPUI_STRING_TABLE_BYTES, GPUI_CATEGORIES)};
    return page;
}

static void print_data(FILE *out, const void *content) {
    const struct gpui_page *page = content;
    const struct {
        const char *key;
        struct gpui_json_buffer *buffer;
    } parts[] = {{"answers", page->answers},
                 {"processes", page->timeline},
                 {"texts", page->strings.texts.buffer},
                 {"stacks", page->strings.stacks.buffer},
                 {"labels", page->strings.labels.buffer}};
    fprintf(out, "{\"answers_left_out\": %zu, \"processes_left_out\": %zu", page->answers_left_out,
            page->processes_left_out);
    for (size_t i = 0; i < GPUI_COUNT_OF(parts); i++) {
        fprintf(out, ",\n\"%s\": ", parts[i].key);
        gpui_json_buffer_print(parts[i].buffer, out);
    }
    fputc('}', out);
}

static bool print_page(FILE *out, const void *page) {
    gpui_print_page_assets(out, print_data, page);
    return true;
}

bool gpui_page_end(struct gpui_page *page, const struct gpui_output *output) {
    if (!page) {
        return true;
    }
    gpui_page_write_timeline(page);
    bool written = gpui_write_output(output, print_page, page);
    gpui_json_buffer_free(page->answers);
    gpui_json_buffer_free(page->timeline);
    gpui_string_table_free(&page->strings);
    free(page->detail_points.items);
    free((void *)page->named.items);
    free(page);
    return written;
}
