#include "tools/analysis/phrases.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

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

static bool continues_character(char byte) {
    return ((uint8_t)byte & 0xc0) == 0x80;
}

size_t gpui_columns_of(const char *text, size_t bytes) {
    size_t columns = 0;
    for (size_t i = 0; i < bytes; i++) {
        columns += !continues_character(text[i]);
    }
    return columns;
}

const char *gpui_after_columns(const char *text, size_t columns) {
    for (; columns; columns--) {
        text += gpui_utf8_length(text);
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
        snprintf(phrase.text, sizeof phrase.text, "%.*s...%s",
                 (int)(gpui_after_columns(safe, head) - safe), safe,
                 gpui_after_columns(safe, length - (columns - 3 - head)));
    }
    free(safe);
    return phrase;
}

// Leaves "<>" of each outermost list of template arguments.
static void drop_template_arguments(char *name) {
    char *out = name;
    int depth = 0;
    for (const char *in = name; *in; in++) {
        depth -= depth && *in == '>';
        if (!depth) {
            *out++ = *in;
        }
        depth += *in == '<';
    }
    *out = '\0';
}

// Drops the return type before a function's name, and its parameters and qualifiers after.
static void keep_only_name(char *function) {
    char *start = function;
    char *parameters = NULL;
    int depth = 0;
    for (char *at = function; *at; at++) {
        if (!depth && *at == ' ' && !parameters &&
            !memmem(start, (size_t)(at - start), "operator", 8)) {
            start = at + 1;
        } else if (!depth && *at == '(' && at > function) {
            parameters = at; // the last list: a lambda's name holds its parent's
        }
        depth += (strchr("<([{", *at) != NULL) - (depth && strchr(">)]}", *at));
    }
    if (parameters) {
        *parameters = '\0';
        memmove(function, start, strlen(start) + 1);
    }
}

struct gpui_phrase gpui_fit_function(const char *name, size_t columns) {
    char *brief = gpui_format("%s", name);
    static const char anonymous[] = "(anonymous namespace)::";
    for (char *found; (found = strstr(brief, anonymous));) {
        memmove(found, found + strlen(anonymous), strlen(found) - strlen(anonymous) + 1);
    }
    keep_only_name(brief);
    if (strlen(brief) > columns) {
        // A generic kernel's name says little without the start of its arguments.
        const char *arguments = strchr(brief, '<');
        if (!arguments || (size_t)(arguments - brief) > columns * 2 / 3) {
            drop_template_arguments(brief);
        }
    }
    struct gpui_phrase phrase = gpui_fit(brief, columns);
    free(brief);
    return phrase;
}
