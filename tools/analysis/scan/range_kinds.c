#include "tools/analysis/scan/range_kinds.h"

#include <string.h>

#include "common/format/numbered.h"
#include "tools/trace/cursor.h"

enum {
    // Layers have numbers too, but each recurs in every step, and they are seldom more than this.
    MAX_RECURRING_NAMES = 128,
    MIN_RECURRENCES = 2,
    // More than the library writes; bounds memory on a damaged trace.
    MAX_NAMES = GPUI_LARGE_BOUND(1 << 16),
};

struct name_key {
    uint64_t domain;
    uint64_t name;
};

// The names of one domain that differ only in their numbers.
struct family {
    uint64_t names;
    uint64_t ranges;
    bool blanked; // by the library, which had no room for more of them
    size_t kind;  // + 1
};

char *gpui_without_numbers(const char *name) {
    size_t size = strlen(name);
    char *blanked = gpui_allocate(size + 1, 1);
    gpui_blank_numbers(name, size, blanked);
    return blanked;
}

// Leaves each name's count as its value.
static void count_names(struct gpui_process *process, struct gpui_intern *names) {
    struct gpui_cursor *cursor = gpui_cursor_open(process, 1 << GPUI_RANGE, 0);
    for (const struct gpui_event *event; (event = gpui_cursor_next(cursor));) {
        struct name_key key = {event->fields.range.domain, event->fields.range.name};
        if (names->count < MAX_NAMES || gpui_intern_find(names, &key, sizeof key)) {
            ++*gpui_lookup(names, &key, sizeof key);
        }
    }
    gpui_cursor_close(cursor);
}

static struct name_key key_at(const struct gpui_intern *names, size_t at) {
    struct name_key key;
    memcpy(&key, names->entries[at].key, sizeof key);
    return key;
}

static bool only_counts(const struct family *family) {
    return family->names > 1 && (family->blanked || family->names > MAX_RECURRING_NAMES ||
                                 family->ranges < MIN_RECURRENCES * family->names);
}

static struct gpui_range_kind make_kind(const struct gpui_names *texts, struct name_key key,
                                        bool any_number) {
    const char *name = gpui_text(texts, key.name);
    struct gpui_range_kind kind = {.pattern = {key.domain, key.name, any_number},
                                   .domain = gpui_text(texts, key.domain)};
    kind.name = any_number ? gpui_without_numbers(name)
                           : gpui_format("%s", name[0] ? name : "(unnamed range)");
    kind.title = gpui_format("%s%s%s", kind.domain, kind.domain[0] ? ":" : "", kind.name);
    return kind;
}

struct gpui_range_kinds gpui_find_range_kinds(struct gpui_process *process) {
    struct gpui_range_kinds kinds = {0};
    count_names(process, &kinds.names);
    struct gpui_interned *names = kinds.names.entries;
    struct family *families = gpui_allocate(kinds.names.count, sizeof *families);
    size_t *family_of = gpui_allocate(kinds.names.count, sizeof *family_of);
    struct gpui_intern family_index = {0};
    for (size_t i = 0; i < kinds.names.count; i++) {
        struct name_key key = key_at(&kinds.names, i);
        const char *name = gpui_text(&process->names, key.name);
        char *blanked = gpui_without_numbers(name);
        key.name = gpui_hash(blanked, strlen(blanked));
        family_of[i] = gpui_key_number(&family_index, &key, sizeof key);
        struct family *family = &families[family_of[i]];
        family->names++;
        family->ranges += names[i].value;
        family->blanked |= strcmp(name, blanked) == 0;
        free(blanked);
    }
    for (size_t i = 0; i < kinds.names.count; i++) {
        struct family *family = &families[family_of[i]];
        if (!family->kind || !only_counts(family)) {
            *GPUI_APPEND(kinds.list) =
                make_kind(&process->names, key_at(&kinds.names, i), only_counts(family));
            family->kind = kinds.list.count;
        }
        kinds.list.items[family->kind - 1].count += names[i].value;
        names[i].value = family->kind - 1;
    }
    gpui_intern_free(&family_index);
    free(family_of);
    free(families);
    return kinds;
}

size_t gpui_range_kind_of(const struct gpui_range_kinds *kinds, const struct gpui_range *range) {
    struct name_key key = {range->domain, range->name};
    uint32_t id = gpui_intern_find(&kinds->names, &key, sizeof key);
    return id ? kinds->names.entries[id - 1].value : kinds->list.count;
}

void gpui_range_kinds_free(struct gpui_range_kinds *kinds) {
    for (size_t i = 0; i < kinds->list.count; i++) {
        free(kinds->list.items[i].name);
        free(kinds->list.items[i].title);
    }
    free(kinds->list.items);
    gpui_intern_free(&kinds->names);
}
