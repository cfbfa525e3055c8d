#include "tools/output/html/sheet.h"

#include <inttypes.h>
#include <string.h>

// JSON has "<" only inside strings, where its escape means the same and can end no element. The
// indentation of lines is left out.
static ssize_t append(void *cookie, const char *bytes, size_t size) {
    struct gpui_sheet *sheet = cookie;
    for (size_t i = 0; i < size; i++) {
        bool starts_line = sheet->text.count && sheet->text.items[sheet->text.count - 1] == '\n';
        if (bytes[i] == '<') {
            for (const char *escape = "\\u003c"; *escape; escape++) {
                *GPUI_APPEND(sheet->text) = *escape;
            }
        } else if (bytes[i] != ' ' || !starts_line) {
            *GPUI_APPEND(sheet->text) = bytes[i];
        }
    }
    return (ssize_t)size;
}

struct gpui_sheet *gpui_sheet_new(void) {
    struct gpui_sheet *sheet = gpui_allocate(1, sizeof *sheet);
    sheet->json.out = fopencookie(sheet, "w", (cookie_io_functions_t){.write = append});
    if (!sheet->json.out) {
        gpui_message("out of memory");
        exit(GPUI_EXIT_ERROR);
    }
    gpui_json_open(&sheet->json, NULL, '[');
    return sheet;
}

size_t gpui_sheet_bytes(struct gpui_sheet *sheet) {
    fflush(sheet->json.out);
    return sheet->text.count;
}

void gpui_sheet_print(struct gpui_sheet *sheet, FILE *out) {
    size_t bytes = gpui_sheet_bytes(sheet);
    fwrite(sheet->text.items, 1, bytes, out);
    fputc(']', out);
}

void gpui_sheet_free(struct gpui_sheet *sheet) {
    fclose(sheet->json.out);
    free(sheet->text.items);
    free(sheet);
}

void gpui_sheet_rewind(struct gpui_sheet *sheet, size_t bytes, struct gpui_json state) {
    fflush(sheet->json.out);
    sheet->text.count = bytes;
    sheet->json = state;
}

void gpui_json_clipped(struct gpui_json *json, const char *key, const char *text,
                       size_t most_bytes) {
    char *safe = gpui_printable(text ? text : "");
    if (strlen(safe) > most_bytes) {
        size_t end = most_bytes - strlen("...");
        while (!gpui_utf8_length(safe + end)) {
            end--;
        }
        memcpy(safe + end, "...", sizeof "...");
    }
    gpui_json_text(json, key, safe);
    free(safe);
}

void gpui_json_packed(struct gpui_json *json, size_t index, int64_t number) {
    fprintf(json->out, "%s%" PRId64, index ? "," : "", number);
}
