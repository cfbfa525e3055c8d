// Lets NVTX find the library when no other tool is named. NVTX looks only in a variable; so that
// the program's environment stays its own, getenv is interposed, and tells NVTX alone that it is
// set.
#ifndef GPUI_HOOKS_NVTX_SEARCH_H
#define GPUI_HOOKS_NVTX_SEARCH_H

// What dlopen gives NVTX; NULL for any other path.
void *gpui_nvtx_handle(const char *path);

// What dlsym gives NVTX; NULL for any other look-up. It is not exported, where it would hide
// another tool's function of the same name.
void *gpui_nvtx_entry(void *handle, const char *name);

#endif
