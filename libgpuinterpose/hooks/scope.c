#include "libgpuinterpose/hooks/scope.h"

#include <dlfcn.h>
#include <link.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>

#include "common/system/dynamic.h"
#include "libgpuinterpose/stacks/modules.h"
#include "libgpuinterpose/support/copies.h"

static void *symbol_seen_by(const char *path, const char *name) {
    void *library = gpui_open_library(path, true);
    void *symbol = gpui_find_symbol(library, name);
    if (library) {
        dlclose(library);
    }
    return gpui_is_own_code((uintptr_t)symbol) || gpui_is_copy_export(name, symbol) ? NULL : symbol;
}

void *gpui_symbol_behind_ours(const char *name, void *caller) {
    void *symbol = gpui_next_symbol(name);
    Dl_info info;
    if (!symbol && caller && dladdr(caller, &info)) {
        symbol = symbol_seen_by(info.dli_fname, name);
    }
    return gpui_is_own_code((uintptr_t)symbol) ? NULL : symbol;
}

// In the order of their loading.
struct libraries {
    char **paths;
    size_t count;
};

static int list_library(struct dl_phdr_info *info, size_t size, void *context) {
    (void)size;
    struct libraries *libraries = context;
    char **paths =
        (char **)realloc((void *)libraries->paths, (libraries->count + 1) * sizeof *paths);
    libraries->paths = paths ? paths : libraries->paths;
    if (paths && info->dlpi_name[0]) {
        paths[libraries->count] = strdup(info->dlpi_name);
        libraries->count += paths[libraries->count] != NULL;
    }
    return 0;
}

void *gpui_symbol_in_any_scope(const char *name, void *caller) {
    struct libraries libraries = {0};
    dl_iterate_phdr(list_library, &libraries);
    Dl_info info;
    size_t own = 0;
    for (size_t i = 0; dladdr(caller, &info) && i < libraries.count; i++) {
        own = strcmp(libraries.paths[i], info.dli_fname) == 0 ? i : own;
    }
    void *symbol = NULL;
    for (size_t back = 1; !symbol && back <= libraries.count; back++) {
        symbol =
            symbol_seen_by(libraries.paths[(own + libraries.count - back) % libraries.count], name);
    }
    for (size_t i = 0; i < libraries.count; i++) {
        free(libraries.paths[i]);
    }
    free((void *)libraries.paths);
    return symbol;
}
