// Lets several preloaded copies of the library make one trace. The first records, and its calls
// skip the later ones.
#ifndef GPUI_SUPPORT_COPIES_H
#define GPUI_SUPPORT_COPIES_H

#include <stdbool.h>

// The loader knows a loaded library by this, wherever its file is.
#define GPUI_SONAME "libgpuinterpose.so"

bool gpui_is_later_copy(void);

// Whether this is the export of that name of any copy, where there are several.
bool gpui_is_copy_export(const char *name, const void *symbol);

// As dlsym(RTLD_NEXT), but never a copy's export. Leaves nothing for dlerror.
void *gpui_next_symbol(const char *name);

#endif
