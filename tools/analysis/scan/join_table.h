// Keeps what is known of each call until its GPU work comes, by correlation id. Nearly all work
// comes soon, and is then done with, so a few slots serve, which stay in the cache. An entry that
// may still be needed when its slot is taken moves to a large table.
#ifndef GPUI_ANALYSIS_SCAN_JOIN_TABLE_H
#define GPUI_ANALYSIS_SCAN_JOIN_TABLE_H

#include "tools/analysis/scan/calls.h"

enum {
    GPUI_RECENT_JOINS = 1 << 10 // about what a stream's queue holds
};

// An entry begins with this.
struct gpui_join_key {
    uint64_t correlation;
    bool is_graph; // which may have any number of pieces of work, as a copy may
    bool is_done;
};

// All zeros is empty. All entries of one table have one size.
struct gpui_join_table {
    char *recent;
    // The large table is sparse, and would touch a page for each entry if it held them itself.
    uint32_t *older_places; // GPUI_JOIN_SLOTS of them, each + 1
    char *older;
    size_t older_count;
};

GPUI_ALWAYS_INLINE struct gpui_join_key *gpui_join_entry(char *entries, size_t size, size_t place) {
    return (void *)(entries + place * size);
}

static inline void gpui_join_table_keep(struct gpui_join_table *table, size_t size,
                                        const struct gpui_join_key *key) {
    if (!table->older) {
        table->older = gpui_checked(reallocarray(NULL, GPUI_JOIN_SLOTS, size));
        table->older_places = gpui_allocate(GPUI_JOIN_SLOTS, sizeof *table->older_places);
    }
    uint32_t *place = &table->older_places[key->correlation % GPUI_JOIN_SLOTS];
    *place = *place ? *place : (uint32_t)++table->older_count;
    memcpy(gpui_join_entry(table->older, size, *place - 1), key, size);
}

// The caller fills in the entry, behind its key.
GPUI_ALWAYS_INLINE void *gpui_join_table_add(struct gpui_join_table *table, size_t size,
                                             enum gpui_op op, uint64_t correlation) {
    table->recent = table->recent ? table->recent : gpui_allocate(GPUI_RECENT_JOINS, size);
    struct gpui_join_key *key =
        gpui_join_entry(table->recent, size, correlation % GPUI_RECENT_JOINS);
    if (key->correlation && !key->is_done) {
        gpui_join_table_keep(table, size, key);
    }
    *key = (struct gpui_join_key){correlation, op == GPUI_OP_GRAPH, false};
    return key;
}

// The entry of the work's call, or NULL.
GPUI_ALWAYS_INLINE const void *gpui_join_table_find(struct gpui_join_table *table, size_t size,
                                                    enum gpui_kind kind, uint64_t correlation) {
    if (!correlation || !table->recent) {
        return NULL;
    }
    struct gpui_join_key *key =
        gpui_join_entry(table->recent, size, correlation % GPUI_RECENT_JOINS);
    if (key->correlation == correlation) {
        key->is_done = !key->is_graph && kind != GPUI_WORK_COPY;
        return key;
    }
    uint32_t place = table->older ? table->older_places[correlation % GPUI_JOIN_SLOTS] : 0;
    key = place ? gpui_join_entry(table->older, size, place - 1) : NULL;
    return key && key->correlation == correlation ? key : NULL;
}

static inline void gpui_join_table_free(struct gpui_join_table *table) {
    free(table->recent);
    free(table->older_places);
    free(table->older);
}

#endif
