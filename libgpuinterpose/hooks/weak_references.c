// A program may test for MPI, or for the driver, with a weak reference, which the loader binds to
// this library's export. Where nothing else defines the name, the reference is set back to null.
#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

#include "common/system/dynamic.h"
#include "libgpuinterpose/stacks/modules.h"
#include "libgpuinterpose/support/copies.h"
#include "libgpuinterpose/support/elf_objects.h"
#include "libgpuinterpose/support/reentry.h"

GPUI_UNSANITIZED static bool defines(const struct gpui_elf_object *object, const void *name) {
    return gpui_elf_export(object, name) && !gpui_elf_has_soname(object, GPUI_SONAME);
}

GPUI_UNSANITIZED static void clear(const struct gpui_elf_object *object, uintptr_t *slot) {
    int saved_errno = errno;
    size_t page_bytes = (size_t)getpagesize();
    char *page = (char *)((uintptr_t)slot & ~(page_bytes - 1));
    // The loader protects that segment up to its last whole page.
    bool is_protected = gpui_elf_segment_at(object, PT_GNU_RELRO, page + page_bytes - 1);
    if (!is_protected || mprotect(page, page_bytes, PROT_READ | PROT_WRITE) == 0) {
        *slot = 0;
    }
    if (is_protected) {
        mprotect(page, page_bytes, PROT_READ);
    }
    errno = saved_errno;
}

GPUI_UNSANITIZED static void clear_false_references(const struct gpui_elf_object *object) {
    const Elf64_Rela *relocations = gpui_elf_table(object, DT_RELA);
    const Elf64_Sym *symbols = gpui_elf_table(object, DT_SYMTAB);
    const char *names = gpui_elf_table(object, DT_STRTAB);
    size_t count = gpui_elf_number(object, DT_RELASZ) / sizeof *relocations;
    // The first ones are relative, and name no symbol.
    for (size_t i = gpui_elf_number(object, DT_RELACOUNT); i < count; i++) {
        const Elf64_Sym *symbol = &symbols[ELF64_R_SYM(relocations[i].r_info)];
        const char *name = names + symbol->st_name;
        // No name of MPI or CUDA begins as the toolchain's weak references do.
        if (symbol->st_shndx != SHN_UNDEF || ELF64_ST_BIND(symbol->st_info) != STB_WEAK ||
            name[0] == '_') {
            continue;
        }
        uintptr_t *slot = (uintptr_t *)(object->bias + relocations[i].r_offset);
        const Elf64_Phdr *segment = gpui_elf_segment_at(object, PT_LOAD, slot);
        struct gpui_elf_object definer;
        if (segment && (segment->p_flags & PF_W) && gpui_is_own_code(*slot) &&
            !gpui_elf_find(defines, name, &definer)) {
            clear(object, slot);
        }
    }
}

// glibc's start files make each program and library call this, if it is defined, after its
// relocation and before its constructors. Otherwise only a program built for gprof defines it.
GPUI_EXPORT void gpui_before_constructors(void) __asm__("__gmon_start__");

GPUI_UNSANITIZED void gpui_before_constructors(void) {
    struct gpui_elf_object object;
    if (gpui_elf_find_at(__builtin_return_address(0), &object)) {
        clear_false_references(&object);
    }
}
