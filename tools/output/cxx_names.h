// Takes from a C++ name what a reader does not need. Each gives a new string.
#ifndef GPUI_OUTPUT_CXX_NAMES_H
#define GPUI_OUTPUT_CXX_NAMES_H

#include "tools/trace/support.h"

// Without its return type and parameters: "at::native::pool<(at::Mode)1, float>".
char *gpui_function_name(const char *signature);

// Of that, without namespaces, casts, lambdas and spaces too: "pool<1,float>".
char *gpui_bare_name(const char *function_name);

static inline bool gpui_is_word_byte(char byte) {
    return (byte >= '0' && byte <= '9') || ((byte | 0x20) >= 'a' && (byte | 0x20) <= 'z') ||
           (uint8_t)byte >= 0x80;
}

#endif
