#include "libgpuinterpose/support/elf_objects.h"

#include "common/system/dynamic.h"

struct search {
    gpui_elf_test *test;
    const void *context;
    struct gpui_elf_object *found;
};

// A sanitizer would check strcmp, and may not be ready.
GPUI_UNSANITIZED static bool same_text(const char *a, const char *b) {
    for (; *a && *a == *b; a++, b++) {
    }
    return *a == *b;
}

GPUI_UNSANITIZED struct gpui_elf_object gpui_elf_object_of(const struct link_map *map) {
    return (struct gpui_elf_object){.bias = map->l_addr, .dynamic = map->l_ld};
}

GPUI_UNSANITIZED static int visit(struct dl_phdr_info *info, size_t size, void *context) {
    (void)size;
    const struct search *search = context;
    struct gpui_elf_object *object = search->found;
    object->bias = info->dlpi_addr;
    object->dynamic = NULL;
    object->segments = info->dlpi_phdr;
    object->segment_count = info->dlpi_phnum;
    for (size_t i = 0; i < object->segment_count; i++) {
        if (object->segments[i].p_type == PT_DYNAMIC) {
            object->dynamic = (const Elf64_Dyn *)(object->bias + object->segments[i].p_vaddr);
        }
    }
    return search->test(object, search->context);
}

GPUI_UNSANITIZED bool gpui_elf_find(gpui_elf_test *test, const void *context,
                                    struct gpui_elf_object *found) {
    struct search search = {test, context, found};
    return dl_iterate_phdr(visit, &search) != 0;
}

GPUI_UNSANITIZED const Elf64_Phdr *gpui_elf_segment_at(const struct gpui_elf_object *object,
                                                       uint32_t type, const void *address) {
    for (size_t i = 0; i < object->segment_count; i++) {
        const Elf64_Phdr *segment = &object->segments[i];
        if (segment->p_type == type &&
            (uintptr_t)address - object->bias - segment->p_vaddr < segment->p_memsz) {
            return segment;
        }
    }
    return NULL;
}

GPUI_UNSANITIZED static bool holds(const struct gpui_elf_object *object, const void *address) {
    return gpui_elf_segment_at(object, PT_LOAD, address) != NULL;
}

GPUI_UNSANITIZED bool gpui_elf_find_at(const void *address, struct gpui_elf_object *found) {
    return gpui_elf_find(holds, address, found);
}

GPUI_UNSANITIZED uint64_t gpui_elf_number(const struct gpui_elf_object *object, int64_t tag) {
    for (const Elf64_Dyn *entry = object->dynamic; entry && entry->d_tag != DT_NULL; entry++) {
        if (entry->d_tag == tag) {
            return entry->d_un.d_val;
        }
    }
    return 0;
}

// The loader has added the bias, unless the section is read-only, as the vDSO's is.
GPUI_UNSANITIZED const void *gpui_elf_table(const struct gpui_elf_object *object, int64_t tag) {
    uint64_t address = gpui_elf_number(object, tag);
    return (const void *)(address && address < object->bias ? address + object->bias : address);
}

GPUI_UNSANITIZED bool gpui_elf_has_soname(const struct gpui_elf_object *object,
                                          const char *soname) {
    uint64_t offset = gpui_elf_number(object, DT_SONAME);
    return offset && same_text((const char *)gpui_elf_table(object, DT_STRTAB) + offset, soname);
}

// Sets the range of symbols among which the name must be: its bucket in the GNU hash table, or
// all of them where there is only the older table.
GPUI_UNSANITIZED static void find_candidates(const struct gpui_elf_object *object, const char *name,
                                             uint32_t *first, uint32_t *end) {
    const struct {
        uint32_t bucket_count;
        uint32_t first_hashed;
        uint32_t filter_words;
        uint32_t filter_shift;
        uint64_t filter[];
    } *table = gpui_elf_table(object, DT_GNU_HASH);
    if (!table || !table->bucket_count) {
        const uint32_t *older = gpui_elf_table(object, DT_HASH);
        *first = 0;
        *end = older ? older[1] : 0;
        return;
    }
    uint32_t hash = 5381;
    for (; *name; name++) {
        hash = hash * 33 + (uint8_t)*name;
    }
    const uint32_t *buckets = (const uint32_t *)(table->filter + table->filter_words);
    const uint32_t *chains = buckets + table->bucket_count;
    *first = buckets[hash % table->bucket_count];
    *end = *first;
    for (bool is_last = !*first; !is_last; ++*end) {
        is_last = chains[*end - table->first_hashed] & 1;
    }
}

GPUI_UNSANITIZED void *gpui_elf_export(const struct gpui_elf_object *object, const char *name) {
    const Elf64_Sym *symbols = gpui_elf_table(object, DT_SYMTAB);
    const char *names = gpui_elf_table(object, DT_STRTAB);
    uint32_t first = 0;
    uint32_t end = 0;
    find_candidates(object, name, &first, &end);
    for (uint32_t i = first; i < end; i++) {
        if (symbols[i].st_shndx != SHN_UNDEF && same_text(names + symbols[i].st_name, name)) {
            return (void *)(object->bias + symbols[i].st_value);
        }
    }
    return NULL;
}
