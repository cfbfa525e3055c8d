// Names that differ only in their numbers, as "step 17" and "step 18" do, are one: "step #".
#ifndef GPUI_FORMAT_NUMBERED_H
#define GPUI_FORMAT_NUMBERED_H

#include <stdbool.h>
#include <stddef.h>

// Writes at most `size` bytes, with no NUL, and returns how many.
static inline size_t gpui_blank_numbers(const char *text, size_t size, char *blanked) {
    size_t used = 0;
    bool in_number = false;
    for (size_t at = 0; at < size; at++) {
        bool is_digit = text[at] >= '0' && text[at] <= '9';
        if (!is_digit) {
            blanked[used++] = text[at];
        } else if (!in_number) {
            blanked[used++] = '#';
        }
        in_number = is_digit;
    }
    return used;
}

#endif
