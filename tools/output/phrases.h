// Quantities and names, as evidence and tables give them.
#ifndef GPUI_OUTPUT_PHRASES_H
#define GPUI_OUTPUT_PHRASES_H

#include "tools/trace/support.h"

enum {
    GPUI_COLUMNS = 100
};

// Returned by value, so that several can be arguments of one printf.
struct gpui_phrase {
    char text[4 * GPUI_COLUMNS + 1];
};

// With three significant digits: "20.1 us", "1.50 MB".
struct gpui_phrase gpui_time_phrase(double nanoseconds);
struct gpui_phrase gpui_size_phrase(double bytes);

static inline double gpui_ms(double time_ns) {
    return time_ns / 1e6;
}

static inline double gpui_mb(double bytes) {
    return bytes / 1e6;
}

// Appends a sentence to a text that may be NULL.
void gpui_say(char **text, const char *format, ...) GPUI_PRINTF(2, 3);

// Escaped, and if longer than `columns` (at most GPUI_COLUMNS) cut in the middle.
struct gpui_phrase gpui_fit(const char *text, size_t columns);

// The same, and filled with spaces to exactly `columns`, which printf would count in bytes.
struct gpui_phrase gpui_pad(const char *text, size_t columns);

// For a C++ name, which loses its parameters, then its namespaces, then its least telling words.
struct gpui_phrase gpui_fit_function(const char *name, size_t columns);

// The same for the few names of a table: what tells one from another stays.
void gpui_fit_functions(const char *const *names, size_t count, size_t columns,
                        struct gpui_phrase *fitted);

// On a terminal, where an East Asian character takes two.
size_t gpui_columns_of(const char *text, size_t bytes);

// The end of the longest start of `text` that fits.
const char *gpui_after_columns(const char *text, size_t columns);

#endif
