// Finds functions at run time through libc's own dlsym, past the one that the library exports.
#ifndef GPUI_SYSTEM_DYNAMIC_H
#define GPUI_SYSTEM_DYNAMIC_H

#include <stdbool.h>

// For code that a sanitizer's start-up reaches before the sanitizer is ready.
#define GPUI_UNSANITIZED __attribute__((no_sanitize("address", "thread", "undefined")))

typedef void *gpui_dlsym_function(void *handle, const char *name);

gpui_dlsym_function *gpui_real_dlsym(void);

// NULL if the library or the symbol is missing. Leaves nothing for the program's dlerror().
void *gpui_find_symbol(void *library, const char *name);

// A private handle, or NULL. With `only_if_loaded`, nothing new enters the process.
void *gpui_open_library(const char *name, bool only_if_loaded);

// Sets a function pointer, which ISO C cannot assign from a data pointer. True if found.
#define GPUI_BIND(pointer, library, name)                                                          \
    (((pointer) = __extension__(__typeof__(pointer)) gpui_find_symbol(library, name)) != NULL)

#endif
