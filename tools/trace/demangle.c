#include "tools/trace/demangle.h"

#include <string.h>

#include "tools/trace/support.h"

// The C++ runtime's demangler, whose header is for C++ only.
char *cxa_demangle(const char *name, char *buffer, size_t *size,
                   int *status) __asm__("__cxa_demangle");

char *gpui_demangle(const char *name) {
    // Without the prefix it would read a kernel named "f" as the type "float".
    int status = 0;
    char *plain = strncmp(name, "_Z", 2) == 0 ? cxa_demangle(name, NULL, NULL, &status) : NULL;
    return plain ? plain : gpui_format("%s", name);
}
