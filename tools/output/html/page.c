#include "tools/output/html/page.h"

#include "tools/output/html/draft.h"
#include "tools/trace/output_file.h"

struct gpui_page *gpui_page_begin(const char *path, const gpui_processes *run) {
    if (!path) {
        return NULL;
    }
    struct gpui_page *page = gpui_allocate(1, sizeof *page);
    *page =
        (struct gpui_page){.path = path,
                           .run = run,
                           .origin_ns = run->count ? gpui_process_wall_start_ns(run->items[0]) : 0,
                           .answers = gpui_sheet_new(),
                           .timeline = gpui_sheet_new(),
                           .glossary = gpui_glossary_start(GPUI_GLOSSARY_BYTES)};
    return page;
}

static void print_data(FILE *out, const void *content) {
    const struct gpui_page *page = content;
    const struct {
        const char *key;
        struct gpui_sheet *sheet;
    } parts[] = {{"answers", page->answers},
                 {"processes", page->timeline},
                 {"texts", page->glossary.texts.sheet},
                 {"stacks", page->glossary.stacks.sheet},
                 {"labels", page->glossary.labels.sheet}};
    fprintf(out, "{\"answers_left_out\": %zu, \"processes_left_out\": %zu", page->answers_left_out,
            page->processes_left_out);
    for (size_t i = 0; i < GPUI_COUNT_OF(parts); i++) {
        fprintf(out, ",\n\"%s\": ", parts[i].key);
        gpui_sheet_print(parts[i].sheet, out);
    }
    fputc('}', out);
}

static bool print_page(FILE *out, const void *page) {
    gpui_print_page_source(out, print_data, page);
    return true;
}

bool gpui_page_end(struct gpui_page *page, char *const *inputs, size_t input_count) {
    if (!page) {
        return true;
    }
    gpui_page_write_timeline(page);
    bool written = gpui_write_output(page->path, inputs, input_count, print_page, page);
    gpui_sheet_free(page->answers);
    gpui_sheet_free(page->timeline);
    gpui_glossary_free(&page->glossary);
    free(page->moments.items);
    free(page);
    return written;
}
