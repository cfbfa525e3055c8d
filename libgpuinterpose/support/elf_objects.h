// Reads loaded programs and libraries where they lie in memory. Unlike dladdr and dlsym, these
// functions do not wait for another thread's dlopen, and they work before any constructor has run.
#ifndef GPUI_SUPPORT_ELF_OBJECTS_H
#define GPUI_SUPPORT_ELF_OBJECTS_H

#include <link.h>
#include <stdbool.h>
#include <stddef.h>

struct gpui_elf_object {
    uintptr_t bias;
    const Elf64_Dyn *dynamic;
    const Elf64_Phdr *segments; // not from a link_map
    size_t segment_count;
};

struct gpui_elf_object gpui_elf_object_of(const struct link_map *map);

// The first object that passes the test.
typedef bool gpui_elf_test(const struct gpui_elf_object *object, const void *context);
bool gpui_elf_find(gpui_elf_test *test, const void *context, struct gpui_elf_object *found);

bool gpui_elf_find_at(const void *address, struct gpui_elf_object *found);

// The segment of that type which holds the address, or NULL.
const Elf64_Phdr *gpui_elf_segment_at(const struct gpui_elf_object *object, uint32_t type,
                                      const void *address);

// An entry of the dynamic section, or 0.
uint64_t gpui_elf_number(const struct gpui_elf_object *object, int64_t tag);
const void *gpui_elf_table(const struct gpui_elf_object *object, int64_t tag);

bool gpui_elf_has_soname(const struct gpui_elf_object *object, const char *soname);

// The object's own export, of any version, or NULL.
void *gpui_elf_export(const struct gpui_elf_object *object, const char *name);

#endif
