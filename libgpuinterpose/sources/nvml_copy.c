#include "libgpuinterpose/sources/nvml_copy.h"

#include <dlfcn.h>
#include <elf.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "common/system/dynamic.h"
#include "libgpuinterpose/recorder/guest.h"

extern const Elf64_Ehdr own_header __asm__("__ehdr_start") __attribute__((visibility("hidden")));

enum {
    // Its destructor runs on a thread of the program's, where its numbers must mean nothing.
    FIRST_DESCRIPTOR = 512
};

// NVML starts the CUDA driver if it finds one, and does without otherwise. A second driver has no
// place in the program, so the new namespace begins with an empty library of that name.
static bool make_namespace(Lmid_t *id) {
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
    char path[64];
    snprintf(path, sizeof path, "/proc/thread-self/fd/%d", file);
    void *library = write(file, &image, sizeof image) == sizeof image
                        ? dlmopen(LM_ID_NEWLM, path, RTLD_LAZY)
                        : NULL;
    return library && dlinfo(library, RTLD_DI_LMID, id) == 0;
}

// Its libc would go on reading the program's list, which a setenv frees.
static void copy_environment(void *library) {
    static char **variables;
    size_t count = 0;
    while (environ && environ[count]) {
        count++;
    }
    char ***its_own = (char ***)gpui_find_symbol(library, "environ");
    if (its_own && its_own != &environ) {
        variables = (char **)calloc(count + 1, sizeof *variables);
        for (size_t i = 0; variables && i < count && environ[i]; i++) {
            variables[i] = strdup(environ[i]);
        }
        *its_own = variables;
    }
}

static void drop_blank_pages(uintptr_t start, uintptr_t end) {
    uintptr_t page_bytes = (uintptr_t)getpagesize();
    for (uintptr_t at = (start + page_bytes - 1) & -page_bytes; at + page_bytes <= end;) {
        uintptr_t first = at;
        while (at + page_bytes <= end && !*(char *)at &&
               memcmp((char *)at, (char *)at + 1, page_bytes - 1) == 0) {
            at += page_bytes;
        }
        madvise((void *)first, at - first, MADV_DONTNEED);
        at += page_bytes;
    }
}

// Its start clears some 12 MB of static tables. A dropped page reads as zeros again, and no other
// thread can be writing to this copy.
static void shrink(void *library) {
    Dl_info place;
    if (!dladdr(gpui_find_symbol(library, "nvmlInit_v2"), &place)) {
        return;
    }
    uintptr_t base = (uintptr_t)place.dli_fbase;
    const Elf64_Ehdr *elf = place.dli_fbase;
    const Elf64_Phdr *segments = (const Elf64_Phdr *)(base + elf->e_phoff);
    for (size_t i = 0; i < elf->e_phnum; i++) {
        if (segments[i].p_type == PT_LOAD) {
            uintptr_t start = base + segments[i].p_vaddr;
            drop_blank_pages(start + segments[i].p_filesz, start + segments[i].p_memsz);
        }
    }
}

bool gpui_nvml_open_apart(struct gpui_nvml *nvml) {
    gpui_private_descriptors = gpui_can_load_second_libc() && gpui_leave_program_descriptors();
    if (!gpui_private_descriptors) {
        return gpui_nvml_open(nvml);
    }
    int limit = gpui_descriptor_limit();
    gpui_take_descriptors_below(limit / 2 < FIRST_DESCRIPTOR ? limit / 2 : FIRST_DESCRIPTOR);
    Lmid_t id = LM_ID_NEWLM;
    void *library = make_namespace(&id) ? dlmopen(id, GPUI_NVML_LIBRARY, RTLD_LAZY) : NULL;
    if (!library) {
        dlerror();
        return false;
    }
    copy_environment(library);
    bool started = gpui_nvml_start(nvml, library);
    shrink(library);
    return started;
}
