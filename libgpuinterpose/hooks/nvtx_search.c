#include "libgpuinterpose/hooks/nvtx_search.h"

#include <dlfcn.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/system/dynamic.h"
#include "libgpuinterpose/hooks/nvtx.h"
#include "libgpuinterpose/support/copies.h"
#include "libgpuinterpose/support/elf_objects.h"
#include "libgpuinterpose/support/reentry.h"
#include "libgpuinterpose/support/settings.h"

enum {
    // In CUDA's libraries NVTX's two strings are at most 8 KB apart, but a linker may part them.
    MAX_SEARCH_BYTES = 64 << 20
};

static char own_soname[] = GPUI_SONAME;
static GPUI_THREAD_LOCAL bool awaits_entry; // between NVTX's dlopen and its dlsym
static char *(*next_getenv)(const char *name);

// Not at the first call, which may come from an allocator's start-up, where dlsym is not safe.
__attribute__((constructor)) static void find_next_getenv(void) {
    __atomic_store_n(&next_getenv,
                     __extension__(__typeof__(next_getenv)) gpui_next_symbol("getenv"),
                     __ATOMIC_RELAXED);
}

// What follows the prefix, or NULL. A sanitizer would check libc's functions, and may not be ready.
GPUI_UNSANITIZED static const char *after(const char *text, const char *prefix) {
    for (; *prefix; text++, prefix++) {
        if (*text != *prefix) {
            return NULL;
        }
    }
    return text;
}

GPUI_UNSANITIZED static char *real_value(const char *name) {
    __typeof__(next_getenv) next = __atomic_load_n(&next_getenv, __ATOMIC_RELAXED);
    if (next) {
        return next(name);
    }
    for (char **entry = environ; name[0] && entry && *entry; entry++) {
        const char *rest = after(*entry, name);
        if (rest && rest[0] == '=') {
            return (char *)rest + 1;
        }
    }
    return NULL;
}

// Searches outwards from `middle`, with `below` and `above` bytes of its segment on either side.
GPUI_UNSANITIZED static bool has_entry_name(const char *middle, size_t below, size_t above) {
    for (size_t far = 1; far < MAX_SEARCH_BYTES && (far <= below || far < above); far++) {
        if ((far <= below && after(middle - far, GPUI_NVTX_ENTRY)) ||
            (far + sizeof GPUI_NVTX_ENTRY <= above && after(middle + far, GPUI_NVTX_ENTRY))) {
            return true;
        }
    }
    return false;
}

// NVTX asks with a constant, which has the name of the entry beside it. Anyone else, such as a
// profiler that would set the variable if it is free, must hear the truth.
__attribute__((noinline)) static bool should_offer(const char *name) {
    struct gpui_elf_object asker;
    if (gpui_inside || gpui_switched_off() || !gpui_elf_find_at(name, &asker) ||
        gpui_elf_export(&asker, GPUI_NVTX_ENTRY)) {
        return false;
    }
    const Elf64_Phdr *segment = gpui_elf_segment_at(&asker, PT_LOAD, name);
    size_t offset = (uintptr_t)name - asker.bias - segment->p_vaddr;
    return offset < segment->p_filesz && has_entry_name(name, offset, segment->p_filesz - offset);
}

GPUI_EXPORT GPUI_UNSANITIZED char *getenv(const char *name) {
    char *value = real_value(name);
    const char *rest = value ? NULL : after(name, GPUI_NVTX_VARIABLE);
    return rest && !rest[0] && should_offer(name) ? own_soname : value;
}

// While NVTX loads its tool its other callers spin, and one of those may be a constructor that
// holds the loader's lock. So NVTX is answered without the loader, with the program's own handle,
// which is valid for any use.
GPUI_UNSANITIZED void *gpui_nvtx_handle(const char *path) {
    if (path != own_soname) {
        return NULL;
    }
    awaits_entry = true;
    return _r_debug.r_map;
}

// The handle is this library's own where an earlier hook of dlopen went straight to libc.
void *gpui_nvtx_entry(void *handle, const char *name) {
    if (strcmp(name, GPUI_NVTX_ENTRY) != 0 || handle == RTLD_DEFAULT || handle == RTLD_NEXT) {
        return NULL;
    }
    const struct link_map *map = handle;
    bool is_ours = map->l_ld == _DYNAMIC || (awaits_entry && map == _r_debug.r_map);
    awaits_entry = false;
    return is_ours ? __extension__(void *) gpui_nvtx_attach : NULL;
}
