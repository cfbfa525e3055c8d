// The library's only output.
#ifndef GPUI_SUPPORT_WARN_H
#define GPUI_SUPPORT_WARN_H

// One line on the stderr that the process started with, if descriptor 2 still is that and has room.
void gpui_warn(const char *format, ...) __attribute__((format(printf, 1, 2)));

#endif
