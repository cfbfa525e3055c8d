#include "libgpuinterpose/sources/namespace.h"

#include <dlfcn.h>
#include <link.h>
#include <pthread.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "common/system/dynamic.h"

extern const Elf64_Ehdr own_header __asm__("__ehdr_start") __attribute__((visibility("hidden")));

enum {
    RESERVED_KEYS = 8,
    // Values under higher keys lie in a block that one libc would allocate, and the other free.
    LOW_KEYS = 32,
};

static uint32_t reserved_keys; // a bit for each

// While low numbers are still to be had.
__attribute__((constructor)) static void reserve_keys(void) {
    pthread_key_t key = 0;
    for (int i = 0; i < RESERVED_KEYS && pthread_key_create(&key, NULL) == 0 && key < LOW_KEYS;
         i++) {
        reserved_keys |= UINT32_C(1) << key;
    }
}

// Both libcs number a thread's keys from 0, and keep the values in one place. So the second is left
// only the numbers that the first will not use.
static bool share_out_keys(void *libc) {
    int (*make_key)(pthread_key_t * key, void (*destructor)(void *)) = NULL;
    int (*free_key)(pthread_key_t key) = NULL;
    if (!GPUI_BIND(make_key, libc, "pthread_key_create") ||
        !GPUI_BIND(free_key, libc, "pthread_key_delete")) {
        return false;
    }
    pthread_key_t key = 0;
    while (make_key(&key, NULL) == 0) {
    }
    for (key = 0; key < LOW_KEYS; key++) {
        if (reserved_keys >> key & 1) {
            free_key(key);
        }
    }
    return true;
}

// NVML starts the CUDA driver if it finds one, and does without otherwise. Two drivers in one
// process corrupt its heap, so the new namespace begins with an empty library of that name.
static bool begin_with_no_driver(Lmid_t *id) {
    static const struct empty_library {
        Elf64_Ehdr file;
        Elf64_Phdr segments[3];
        Elf64_Dyn entries[5];
        Elf64_Sym no_symbol;
        char names[16];
    } blank = {.segments = {{.p_type = PT_LOAD,
                             .p_flags = PF_R | PF_W,
                             .p_filesz = sizeof blank,
                             .p_memsz = sizeof blank,
                             .p_align = 1 << 16},
                            {.p_type = PT_DYNAMIC,
                             .p_flags = PF_R | PF_W,
                             .p_offset = offsetof(struct empty_library, entries),
                             .p_vaddr = offsetof(struct empty_library, entries),
                             .p_filesz = sizeof blank.entries,
                             .p_memsz = sizeof blank.entries},
                            {.p_type = PT_GNU_STACK, .p_flags = PF_R | PF_W}},
               .entries = {{DT_SONAME, {1}},
                           {DT_STRTAB, {offsetof(struct empty_library, names)}},
                           {DT_STRSZ, {sizeof blank.names}},
                           {DT_SYMTAB, {offsetof(struct empty_library, no_symbol)}}},
               .names = "\0libcuda.so.1"};
    struct empty_library image = blank;
    image.file = own_header;
    image.file.e_phoff = offsetof(struct empty_library, segments);
    image.file.e_phnum = sizeof image.segments / sizeof *image.segments;
    int file = memfd_create("gpuinterpose", MFD_CLOEXEC);
    // A debugger opens this path too, and under "self" would hang on a pipe of its own.
    char thread[32] = "";
    char path[64];
    bool known = readlink("/proc/thread-self", thread, sizeof thread - 1) > 0;
    snprintf(path, sizeof path, "/proc/%s/fd/%d", thread, file);
    void *library = known && write(file, &image, sizeof image) == sizeof image
                        ? dlmopen(LM_ID_NEWLM, path, RTLD_LAZY)
                        : NULL;
    return library && dlinfo(library, RTLD_DI_LMID, id) == 0;
}

// Its libc would go on reading the program's list, which a setenv frees.
static void copy_environment(void *libc) {
    static char **variables;
    size_t count = 0;
    while (environ && environ[count]) {
        count++;
    }
    char ***its_own = (char ***)gpui_find_symbol(libc, "environ");
    if (its_own && its_own != &environ) {
        variables = (char **)calloc(count + 1, sizeof *variables);
        for (size_t i = 0; variables && i < count && environ[i]; i++) {
            variables[i] = strdup(environ[i]);
        }
        *its_own = variables;
    }
}

static void do_nothing(void) {
}

// They would run on a thread of the program's, and take its descriptors for their own.
static bool cancel_destructors(void *library) {
    struct link_map *map = NULL;
    bool cancelled = dlinfo(library, RTLD_DI_LINKMAP, (void *)&map) == 0;
    uintptr_t page_bytes = (uintptr_t)getpagesize();
    for (Elf64_Dyn *entry = cancelled ? map->l_ld : NULL; cancelled && entry->d_tag != DT_NULL;
         entry++) {
        if (entry->d_tag == DT_FINI || entry->d_tag == DT_FINI_ARRAYSZ) {
            cancelled = mprotect((void *)((uintptr_t)&entry->d_un & -page_bytes), page_bytes,
                                 PROT_READ | PROT_WRITE) == 0;
            if (cancelled) {
                entry->d_un.d_val =
                    entry->d_tag == DT_FINI ? (uintptr_t)do_nothing - map->l_addr : 0;
            }
        }
    }
    return cancelled;
}

void *gpui_load_apart(const char *name) {
    Lmid_t id = LM_ID_NEWLM;
    void *libc = begin_with_no_driver(&id) ? dlmopen(id, "libc.so.6", RTLD_LAZY) : NULL;
    void *library = NULL;
    if (libc && share_out_keys(libc)) {
        copy_environment(libc);
        library = dlmopen(id, name, RTLD_LAZY);
    }
    if (!library) {
        dlerror();
    }
    return library && cancel_destructors(library) ? library : NULL;
}
