#include "libgpuinterpose/nvtx/range_names.h"

#include <stdbool.h>
#include <string.h>

#include "common/format/numbered.h"
#include "common/system/intern.h"
#include "libgpuinterpose/buffers/names.h"

#define OTHER_NAME "(other)"

enum {
    MAX_TEXT_BYTES = 255,
    // Names never give way in a trace, so this is also the most that they take of one.
    SPACE_BYTES = 256 * 1024,
    // Each kind of name stops earlier than the next, so "step 123456" leaves room for "evaluate".
    NUMBERED_UNTIL_BYTES = SPACE_BYTES / 2,
    BLANKED_UNTIL_BYTES = SPACE_BYTES / 4 * 3,
    PLAIN_UNTIL_BYTES = SPACE_BYTES - 1024,
    BUCKETS = 8192,
};

struct gpui_range_name {
    struct gpui_range_name *next; // in its bucket
    uint32_t id;
    uint8_t size;
    char text[];
};

// Untouched, and so free, in a program with no ranges.
static struct {
    struct gpui_range_name *buckets[BUCKETS];
    size_t used_bytes;
    _Alignas(struct gpui_range_name) char space[SPACE_BYTES];
} kept;

static struct gpui_range_name *allocate(size_t text_bytes, size_t until_bytes) {
    size_t unit = _Alignof(struct gpui_range_name);
    size_t size = (offsetof(struct gpui_range_name, text) + text_bytes + unit) / unit * unit;
    size_t used = __atomic_load_n(&kept.used_bytes, __ATOMIC_RELAXED);
    while (used + size <= until_bytes) {
        if (__atomic_compare_exchange_n(&kept.used_bytes, &used, used + size, false,
                                        __ATOMIC_RELAXED, __ATOMIC_RELAXED)) {
            return (void *)(kept.space + used);
        }
    }
    return NULL;
}

static struct gpui_range_name **bucket_of(const char *text, size_t size) {
    return &kept.buckets[gpui_hash(text, size) % BUCKETS];
}

static struct gpui_range_name *find_from(struct gpui_range_name *name, const char *text,
                                         size_t size) {
    while (name && (name->size != size || memcmp(name->text, text, size) != 0)) {
        name = name->next;
    }
    return name;
}

// Threads that add one name at once all get the first copy, since domains are told by address.
static struct gpui_range_name *find_or_add(const char *text, size_t size, size_t until_bytes) {
    struct gpui_range_name **bucket = bucket_of(text, size);
    struct gpui_range_name *first = __atomic_load_n(bucket, __ATOMIC_ACQUIRE);
    struct gpui_range_name *added = NULL;
    for (;;) {
        struct gpui_range_name *found = find_from(first, text, size);
        added = found || added ? added : allocate(size, until_bytes);
        if (found || !added) {
            return found;
        }
        added->next = first;
        added->size = (uint8_t)size;
        memcpy(added->text, text, size);
        if (__atomic_compare_exchange_n(bucket, &first, added, false, __ATOMIC_RELEASE,
                                        __ATOMIC_ACQUIRE)) {
            return added;
        }
    }
}

static struct gpui_range_name *admit(const char *text, size_t size) {
    char blanked[MAX_TEXT_BYTES];
    size_t blanked_size = gpui_blank_numbers(text, size, blanked);
    bool numbered = blanked_size != size || memcmp(blanked, text, size) != 0;
    struct gpui_range_name *name =
        find_or_add(text, size, numbered ? NUMBERED_UNTIL_BYTES : PLAIN_UNTIL_BYTES);
    name = name ? name : find_or_add(blanked, blanked_size, BLANKED_UNTIL_BYTES);
    return name ? name : find_or_add(OTHER_NAME, strlen(OTHER_NAME), SPACE_BYTES);
}

const struct gpui_range_name *gpui_range_name(const char *text) {
    size_t size = text ? strnlen(text, MAX_TEXT_BYTES) : 0;
    if (!size) {
        return NULL;
    }
    struct gpui_range_name *name = find_or_add(text, size, 0);
    return name ? name : admit(text, size);
}

// Not wcstombs, which follows the program's locale and sets errno.
static size_t put_utf8(uint32_t point, char *out) {
    static const uint8_t leads[] = {0, 0xc0, 0xe0, 0xf0};
    point = point > 0x10ffff ? 0xfffd : point;
    size_t more = (size_t)(point >= 0x80) + (point >= 0x800) + (point >= 0x10000);
    for (size_t at = more; at; at--, point >>= 6) {
        out[at] = (char)(0x80 | (point & 0x3f));
    }
    out[0] = (char)(leads[more] | point);
    return more + 1;
}

const struct gpui_range_name *gpui_range_name_wide(const wchar_t *text) {
    char narrow[MAX_TEXT_BYTES + sizeof(uint32_t)] = "";
    size_t size = 0;
    for (; text && *text && size < MAX_TEXT_BYTES; text++) {
        size += put_utf8((uint32_t)*text, narrow + size);
    }
    return gpui_range_name(narrow);
}

const struct gpui_range_name *gpui_range_name_at(const void *handle) {
    return (uintptr_t)handle - (uintptr_t)kept.space < SPACE_BYTES ? handle : NULL;
}

uint32_t gpui_range_name_id(const struct gpui_range_name *name) {
    uint32_t id = name ? __atomic_load_n(&name->id, __ATOMIC_RELAXED) : 0;
    if (name && !id) {
        id = gpui_name_text(name->text);
        __atomic_store_n(&((struct gpui_range_name *)name)->id, id, __ATOMIC_RELAXED);
    }
    return id;
}

void gpui_range_names_forget_ids(void) {
    for (size_t i = 0; kept.used_bytes && i < BUCKETS; i++) {
        for (struct gpui_range_name *name = kept.buckets[i]; name; name = name->next) {
            name->id = 0;
        }
    }
}
