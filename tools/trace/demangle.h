// Turns C++ symbol names into what the programmer wrote.
#ifndef GPUI_TRACE_DEMANGLE_H
#define GPUI_TRACE_DEMANGLE_H

// A new string; a copy of the name if it is not mangled.
char *gpui_demangle(const char *name);

#endif
