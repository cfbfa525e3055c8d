// Finds the definition that a caller would have reached if the library did not export the name.
#ifndef GPUI_HOOKS_SCOPE_H
#define GPUI_HOOKS_SCOPE_H

// In a later global library; else among the libraries of `caller`, an address in its code or NULL.
void *gpui_symbol_behind_ours(const char *name, void *caller);

#endif
