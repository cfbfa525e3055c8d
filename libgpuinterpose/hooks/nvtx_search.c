#include "libgpuinterpose/hooks/nvtx_search.h"

#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/system/clock.h"
#include "common/system/dynamic.h"
#include "libgpuinterpose/hooks/nvtx.h"
#include "libgpuinterpose/lifetime/settings.h"
#include "libgpuinterpose/recorder/guest.h"

// The loader knows a loaded library by this, wherever its file is.
#define OWN_SONAME "libgpuinterpose.so"

enum {
    // In CUDA's libraries NVTX's two strings are at most 8 KB apart, but a linker may part them.
    MAX_SEARCH_BYTES = 64 << 20
};

#define LOADER_WAIT_NS GPUI_SECOND

static char *(*next_getenv)(const char *name);
static const char *single_threaded; // libc's flag, since glibc 2.32

// Not at the first call, which may come from an allocator's start-up, where dlsym is not safe.
__attribute__((constructor)) static void find_next_getenv(void) {
    single_threaded = gpui_find_symbol(RTLD_NEXT, "__libc_single_threaded");
    __atomic_store_n(&next_getenv,
                     __extension__(__typeof__(next_getenv)) gpui_find_symbol(RTLD_NEXT, "getenv"),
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

static bool lies_beside_entry_name(const char *name, const ElfW(Ehdr) * file) {
    const ElfW(Phdr) *segments = (const void *)((const char *)file + file->e_phoff);
    uintptr_t address = (uintptr_t)name - (file->e_type == ET_DYN ? (uintptr_t)file : 0);
    for (size_t i = 0; i < file->e_phnum; i++) {
        size_t offset = address - segments[i].p_vaddr;
        if (segments[i].p_type == PT_LOAD && offset < segments[i].p_filesz) {
            return has_entry_name(name, offset, segments[i].p_filesz - offset);
        }
    }
    return false;
}

static bool is_a_tool(const Dl_info *module) {
    void *library = gpui_open_library(module->dli_fname, true);
    void *entry = gpui_find_symbol(library, GPUI_NVTX_ENTRY);
    Dl_info owner;
    bool has_entry = entry && dladdr(entry, &owner) && owner.dli_fbase == module->dli_fbase;
    if (library) {
        dlclose(library);
    }
    return has_entry;
}

static void *take_loader_lock(void *unused) {
    Dl_info module;
    dladdr(&next_getenv, &module);
    return unused;
}

// NVTX calls the loader while its other callers spin, and one of those may be a constructor that
// holds the loader's lock.
static bool loader_is_free(void) {
    pthread_t thread;
    if (single_threaded && *single_threaded) {
        return true;
    }
    return gpui_start_thread(&thread, take_loader_lock, NULL) &&
           gpui_join_within(thread, LOADER_WAIT_NS);
}

// NVTX asks with a constant, which has the name of the entry beside it. Anyone else, such as a
// profiler that would set the variable if it is free, must hear the truth.
__attribute__((noinline)) static bool should_offer(const char *name) {
    int saved_errno = errno;
    Dl_info module;
    bool offer = !gpui_inside && !gpui_switched_off() && loader_is_free() &&
                 dladdr(name, &module) && lies_beside_entry_name(name, module.dli_fbase) &&
                 !is_a_tool(&module);
    errno = saved_errno;
    return offer;
}

GPUI_EXPORT GPUI_UNSANITIZED char *getenv(const char *name) {
    static char own_soname[] = OWN_SONAME;
    char *value = real_value(name);
    const char *rest = value ? NULL : after(name, GPUI_NVTX_VARIABLE);
    return rest && !rest[0] && should_offer(name) ? own_soname : value;
}

void *gpui_nvtx_entry(void *handle, const char *name) {
    if (strcmp(name, GPUI_NVTX_ENTRY) != 0) {
        return NULL;
    }
    void *own = gpui_open_library(OWN_SONAME, true);
    if (own) {
        dlclose(own);
    }
    return own && handle == own ? __extension__(void *) gpui_nvtx_attach : NULL;
}
