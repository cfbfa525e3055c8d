#include "libgpuinterpose/sources/nvml_copy.h"

#include <dlfcn.h>
#include <elf.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "common/system/dynamic.h"
#include "libgpuinterpose/recorder/guest.h"
#include "libgpuinterpose/sources/namespace.h"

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
    gpui_take_descriptors_below(STDERR_FILENO + 1); // or a message of its own would go to a device
    void *library = gpui_load_apart(GPUI_NVML_LIBRARY);
    bool started = gpui_nvml_start(nvml, library);
    if (started) {
        shrink(library);
    }
    return started;
}
