#include "libgpuinterpose/sources/nvml_copy.h"

#include <dlfcn.h>
#include <elf.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "common/system/dynamic.h"
#include "libgpuinterpose/recorder/guest.h"

enum {
    // Its destructor runs on a thread of the program's, where its numbers must mean nothing.
    FIRST_DESCRIPTOR = 512
};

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
    void *library = dlmopen(LM_ID_NEWLM, GPUI_NVML_LIBRARY, RTLD_LAZY | RTLD_LOCAL);
    if (!library) {
        dlerror();
        return false;
    }
    copy_environment(library);
    bool started = gpui_nvml_start(nvml, library);
    shrink(library);
    return started;
}
