#include "libgpuinterpose/recorder/guest.h"

#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

GPUI_THREAD_LOCAL bool gpui_inside;
GPUI_THREAD_LOCAL bool gpui_private_descriptors;

bool gpui_warn(const char *format, ...) {
    if (gpui_private_descriptors) {
        return false;
    }
    char message[768];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    // Not through the program's stderr stream, whose buffer and lock are the program's.
    return dprintf(STDERR_FILENO, "gpuinterpose: %s\n", message) > 0;
}
