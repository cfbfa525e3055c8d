// Finds the definition that a caller would have reached if the library did not export the name.
#ifndef GPUI_HOOKS_SCOPE_H
#define GPUI_HOOKS_SCOPE_H

// In a later global library; else among the libraries of `caller`, an address in its code or NULL.
void *gpui_symbol_behind_ours(const char *name, void *caller);

// For a name that the caller must have had from a library opened with RTLD_LOCAL: the nearest one
// before its own that can see it, which is the one that it came in with. A tail call hides the
// caller, and then it is the newest.
void *gpui_symbol_in_any_scope(const char *name, void *caller);

#endif
