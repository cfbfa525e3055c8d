// The page's source files, which the assembler copies into the tool. Each is put in the place of
// the line of page.html that names it. html.mk rebuilds this when one changes.
#include <string.h>

#include "tools/output/html/builder.h"

#define OWN "tools/output/html/page/"
#define UPLOT "third_party/uplot/"
#define EMBED(folder, name) ".asciz \"" name "\"\n.incbin \"" folder name "\"\n.byte 0\n"

// Names and contents in turn, each ended by a NUL, and then an empty name.
// clang-format off
__asm__(".pushsection .rodata\n"
        ".globl gpui_page_files\n"
        ".hidden gpui_page_files\n"
        "gpui_page_files:\n"
        EMBED(OWN, "page.html")
        EMBED(OWN, "page.css")
        EMBED(OWN, "dom.js")
        EMBED(OWN, "format.js")
        EMBED(OWN, "palette.js")
        EMBED(OWN, "data.js")
        EMBED(OWN, "neighbours.js")
        EMBED(OWN, "verdict.js")
        EMBED(OWN, "summary.js")
        EMBED(OWN, "process_list.js")
        EMBED(OWN, "ledger.js")
        EMBED(OWN, "episodes.js")
        EMBED(OWN, "charts.js")
        EMBED(OWN, "losses.js")
        EMBED(OWN, "findings.js")
        EMBED(OWN, "tables.js")
        EMBED(OWN, "timeline_rows.js")
        EMBED(OWN, "timeline_draw.js")
        EMBED(OWN, "inspector.js")
        EMBED(OWN, "timeline.js")
        EMBED(OWN, "timeline_pointer.js")
        EMBED(OWN, "timeline_keys.js")
        EMBED(OWN, "main.js")
        EMBED(UPLOT, "uPlot.iife.min.js")
        EMBED(UPLOT, "uPlot.min.css")
        EMBED(UPLOT, "LICENSE")
        ".byte 0\n"
        ".popsection\n");
// clang-format on

extern const char gpui_page_files[];

static const char *after(const char *text) {
    return text + strlen(text) + 1;
}

// The file whose name ends a quoted path in the line, or NULL.
static const char *file_named_in(const char *line) {
    for (const char *name = gpui_page_files; *name; name = after(after(name))) {
        const char *at = strstr(line, name);
        if (at && at > line && strchr("\"/", at[-1]) && at[strlen(name)] == '"') {
            return after(name);
        }
    }
    return NULL;
}

void gpui_print_page_assets(FILE *out, void (*print_data)(FILE *, const void *), const void *data) {
    for (const char *rest = after(gpui_page_files); *rest;) {
        int length = (int)strcspn(rest, "\n");
        char *line = gpui_format("%.*s", length, rest);
        const char *file = file_named_in(line);
        if (strstr(line, "id=\"data\"")) {
            fputs("<script id=\"data\" type=\"application/json\">", out);
            print_data(out, data);
            fputs("</script>\n", out);
        } else if (file) {
            const char *element = strstr(line, "<script") ? "script" : "style";
            element = strstr(line, "<object") ? "pre" : element;
            fprintf(out, "<%s>\n%s</%s>\n", element, file, element);
        } else {
            fprintf(out, "%s\n", line);
        }
        free(line);
        rest += length + (rest[length] != '\0');
    }
}
