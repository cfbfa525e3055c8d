#include "tools/output/text.h"

#include <stdio.h>
#include <string.h>

// A word; or a `command to type`, if that fits a line.
static size_t unbroken_bytes(const char *word, size_t width) {
    const char *start = word + (word[0] == '(');
    const char *end = start[0] == '`' ? strchr(start + 1, '`') : NULL;
    size_t bytes = end ? (size_t)(end - word) + strcspn(end, " ") : 0;
    return end && gpui_columns_of(word, bytes) <= width ? bytes : strcspn(word, " ");
}

GPUI_PRINTF(2, 0)
static void print_wrapped(const char *lead, const char *format, va_list arguments) {
    int indent = printf("%s", lead);
    size_t width = GPUI_COLUMNS - strlen(lead);
    char *text = gpui_format_list(format, arguments);
    char *safe = gpui_printable(text);
    size_t column = 0;
    for (const char *word = safe; *word; word += strspn(word, " ")) {
        size_t bytes = unbroken_bytes(word, width);
        size_t columns = gpui_columns_of(word, bytes);
        if (columns > width) {
            columns = width;
            bytes = (size_t)(gpui_after_columns(word, columns) - word);
        }
        if (column) {
            bool fits = column + 1 + columns <= width;
            printf("%s%*s", fits ? " " : "\n", fits ? 0 : indent, "");
            column = fits ? column + 1 : 0;
        }
        fwrite(word, 1, bytes, stdout);
        column += columns;
        word += bytes;
    }
    putchar('\n');
    free(safe);
    free(text);
}

void gpui_print_paragraph(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    print_wrapped("", format, arguments);
    va_end(arguments);
}

void gpui_print_item(const char *lead, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    print_wrapped(lead, format, arguments);
    va_end(arguments);
}
