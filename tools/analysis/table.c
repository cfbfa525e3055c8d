#include "tools/analysis/table.h"

struct gpui_row *gpui_table_row(struct gpui_table *table, uint64_t key) {
    struct gpui_row *row = GPUI_KEYED(table->rows, table->index, &key, sizeof key);
    row->key = key;
    return row;
}

static int by_total_falling(const void *left, const void *right) {
    const struct gpui_row *a = left;
    const struct gpui_row *b = right;
    int order = GPUI_ORDER(b->times.total_ns, a->times.total_ns);
    order = order ? order : GPUI_ORDER(b->calls, a->calls);
    return order ? order : GPUI_ORDER(a->key, b->key);
}

void gpui_table_rank(struct gpui_table *table) {
    gpui_intern_free(&table->index);
    GPUI_SORT(table->rows, by_total_falling);
}

void gpui_table_free(struct gpui_table *table) {
    for (size_t i = 0; i < table->rows.count; i++) {
        gpui_durations_free(&table->rows.items[i].times);
    }
    free(table->rows.items);
    gpui_intern_free(&table->index);
}
