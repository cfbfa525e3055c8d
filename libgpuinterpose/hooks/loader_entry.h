// What the exports of these names ask, with their own two arguments and their caller's address.
#ifndef GPUI_HOOKS_LOADER_ENTRY_H
#define GPUI_HOOKS_LOADER_ENTRY_H

typedef void gpui_loader_function(void);

// Returned in two registers.
struct gpui_lookup {
    void *answer;
    gpui_loader_function *pass_to; // if set, this answers instead
};

struct gpui_lookup gpui_intercept_dlsym(void *handle, const char *name, void *caller);
struct gpui_lookup gpui_intercept_dlopen(const char *path);
struct gpui_lookup gpui_intercept_swapcontext(void);
struct gpui_lookup gpui_intercept_setcontext(void);

#endif
