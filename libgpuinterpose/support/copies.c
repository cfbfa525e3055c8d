#include "libgpuinterpose/support/copies.h"

#include <dlfcn.h>
#include <stddef.h>

#include "common/system/dynamic.h"
#include "libgpuinterpose/support/elf_objects.h"

// What was loaded with the program is never unloaded, so that part of the list needs no lock.
static struct {
    const struct link_map *last;
    bool has_earlier_copy;
    bool has_later_copy;
} start_up;

GPUI_UNSANITIZED static bool is_copy(const struct link_map *map) {
    struct gpui_elf_object object = gpui_elf_object_of(map);
    return gpui_elf_has_soname(&object, GPUI_SONAME);
}

// Other libraries' constructors may need the answer before this one has run.
__attribute__((constructor)) GPUI_UNSANITIZED static void find_copies(void) {
    if (__atomic_load_n(&start_up.last, __ATOMIC_ACQUIRE)) {
        return;
    }
    const struct link_map *last = NULL;
    bool is_past_own = false;
    for (const struct link_map *map = _r_debug.r_map; map; map = map->l_next) {
        if (map->l_ld == _DYNAMIC) {
            is_past_own = true;
        } else if (is_copy(map)) {
            *(is_past_own ? &start_up.has_later_copy : &start_up.has_earlier_copy) = true;
        }
        last = map;
    }
    __atomic_store_n(&start_up.last, last, __ATOMIC_RELEASE);
}

GPUI_UNSANITIZED static const struct link_map *after(const struct link_map *map) {
    return map == start_up.last ? NULL : map->l_next;
}

GPUI_UNSANITIZED static void *export_of(const struct link_map *map, const char *name) {
    struct gpui_elf_object object = gpui_elf_object_of(map);
    return gpui_elf_export(&object, name);
}

bool gpui_is_later_copy(void) {
    find_copies();
    return start_up.has_earlier_copy;
}

GPUI_UNSANITIZED bool gpui_is_copy_export(const char *name, const void *symbol) {
    find_copies();
    if (!symbol || !(start_up.has_earlier_copy || start_up.has_later_copy)) {
        return false;
    }
    for (const struct link_map *map = _r_debug.r_map; map; map = after(map)) {
        if (is_copy(map) && export_of(map, name) == symbol) {
            return true;
        }
    }
    return false;
}

GPUI_UNSANITIZED void *gpui_next_symbol(const char *name) {
    void *symbol = gpui_find_symbol(RTLD_NEXT, name);
    if (!gpui_is_copy_export(name, symbol)) {
        return symbol;
    }
    symbol = NULL;
    bool is_past_own = false;
    for (const struct link_map *map = _r_debug.r_map; map && !symbol; map = after(map)) {
        symbol = is_past_own && !is_copy(map) ? export_of(map, name) : NULL;
        is_past_own |= map->l_ld == _DYNAMIC;
    }
    return symbol;
}
