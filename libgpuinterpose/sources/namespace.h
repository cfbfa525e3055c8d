// A linker namespace for a library that is to share nothing with the program, though it has a
// second libc. Only the thread that makes it may use it, and that one must have descriptors of its
// own.
#ifndef GPUI_SOURCES_NAMESPACE_H
#define GPUI_SOURCES_NAMESPACE_H

// Loads it for good, or gives NULL. It finds no CUDA driver, and its destructors never run.
void *gpui_load_apart(const char *name);

#endif
