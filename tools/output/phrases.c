#include "tools/output/phrases.h"

#include <locale.h>
#include <math.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <wchar.h>

enum {
    FIRST_WIDE_CHARACTER = 0x1100
};

static struct gpui_phrase scaled(double value, const char *const *units, size_t unit_count) {
    size_t unit = 0;
    for (; fabs(value) >= 999.5 && unit + 1 < unit_count; unit++) {
        value /= 1000;
    }
    int decimals = unit ? (fabs(value) < 99.95) + (fabs(value) < 9.995) : 0;
    struct gpui_phrase phrase;
    snprintf(phrase.text, sizeof phrase.text, "%.*f %s", decimals, value, units[unit]);
    return phrase;
}

struct gpui_phrase gpui_time_phrase(double nanoseconds) {
    static const char *const units[] = {"ns", "us", "ms", "s"};
    return scaled(nanoseconds, units, GPUI_COUNT_OF(units));
}

struct gpui_phrase gpui_size_phrase(double bytes) {
    static const char *const units[] = {"B", "kB", "MB", "GB", "TB"};
    return scaled(bytes, units, GPUI_COUNT_OF(units));
}

static locale_t utf8;

static void open_utf8(void) {
    utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL);
}

// Libc knows the widths, but tells them only in a UTF-8 locale, which the user's need not be.
static size_t columns_of_character(const char *text, size_t bytes) {
    if (bytes == 1) {
        return 1;
    }
    wchar_t code = (uint8_t)text[0] & (0x7f >> bytes);
    for (size_t i = 1; i < bytes; i++) {
        code = code << 6 | (text[i] & 0x3f);
    }
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, open_utf8);
    locale_t before = uselocale(utf8);
    int columns = wcwidth(code);
    uselocale(before);
    // A combining mark counts as one, so that columns bound bytes.
    return columns == 2 || (columns < 0 && code >= FIRST_WIDE_CHARACTER) ? 2 : 1;
}

size_t gpui_columns_of(const char *text, size_t bytes) {
    size_t columns = 0;
    for (size_t at = 0; at < bytes;) {
        size_t length = gpui_max(1, gpui_utf8_length(text + at));
        columns += columns_of_character(text + at, length);
        at += length;
    }
    return columns;
}

const char *gpui_after_columns(const char *text, size_t columns) {
    while (*text) {
        size_t length = gpui_max(1, gpui_utf8_length(text));
        size_t width = columns_of_character(text, length);
        if (width > columns) {
            break;
        }
        columns -= width;
        text += length;
    }
    return text;
}

struct gpui_phrase gpui_fit(const char *text, size_t columns) {
    struct gpui_phrase phrase;
    char *safe = gpui_printable(text);
    size_t length = gpui_columns_of(safe, strlen(safe));
    if (length <= columns) {
        snprintf(phrase.text, sizeof phrase.text, "%s", safe);
    } else {
        size_t head = (columns - 3) * 2 / 3;
        size_t tail = columns - 3 - head;
        const char *end = gpui_after_columns(safe, length - tail);
        end += gpui_columns_of(end, strlen(end)) > tail ? gpui_utf8_length(end) : 0;
        snprintf(phrase.text, sizeof phrase.text, "%.*s...%s",
                 (int)(gpui_after_columns(safe, head) - safe), safe, end);
    }
    free(safe);
    return phrase;
}

struct gpui_phrase gpui_pad(const char *text, size_t columns) {
    struct gpui_phrase phrase = gpui_fit(text, columns);
    size_t bytes = strlen(phrase.text);
    snprintf(phrase.text + bytes, sizeof phrase.text - bytes, "%*s",
             (int)(columns - gpui_columns_of(phrase.text, bytes)), "");
    return phrase;
}

void gpui_say(char **text, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    char *sentence = gpui_format_list(format, arguments);
    va_end(arguments);
    char *joined = gpui_format("%s%s%s", *text ? *text : "", *text ? " " : "", sentence);
    free(sentence);
    free(*text);
    *text = joined;
}
