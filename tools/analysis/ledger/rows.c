#include "tools/analysis/ledger/rows.h"

#include "tools/analysis/ledger/last_refusal.h"

// Most numbers of a row are 0, and most of a host's processes idle.
struct gpui_row_cell {
    uint32_t process; // its number + 1; 0: the cell is of the sums
    uint32_t field;
    double value;
};

static inline bool are_zeros(const double *four) {
    uint64_t bits[4];
    memcpy(bits, four, sizeof bits);
    return !(bits[0] | bits[1] | bits[2] | bits[3]);
}

static inline struct gpui_row_cell *put_cell(struct gpui_row_cell *cell, size_t process,
                                             const double *fields, size_t field) {
    uint64_t bits;
    memcpy(&bits, &fields[field], sizeof bits);
    *cell = (struct gpui_row_cell){(uint32_t)process, (uint32_t)field, fields[field]};
    return cell + (bits << 1 != 0);
}

// Needs room for all the fields, so that it takes no branch on whether each is 0. Returns the end.
GPUI_ALWAYS_INLINE struct gpui_row_cell *put_cells(struct gpui_row_cell *cell, size_t process,
                                                   const double *fields, size_t count) {
    size_t field = 0;
    for (; field + 4 <= count; field += 4) {
        if (!are_zeros(fields + field)) {
#pragma GCC unroll 4
            for (size_t i = 0; i < 4; i++) {
                cell = put_cell(cell, process, fields, field + i);
            }
        }
    }
    for (; field < count; field++) {
        cell = put_cell(cell, process, fields, field);
    }
    return cell;
}

static void add_cells(struct gpui_ledger_row *row, const struct gpui_sums *sums,
                      const struct gpui_uses *uses) {
    enum {
        SUM_FIELDS = sizeof *sums / sizeof(double),
        USE_FIELDS = sizeof(struct gpui_use) / sizeof(double)
    };
    struct gpui_row_cell *cells =
        gpui_checked(reallocarray(NULL, SUM_FIELDS + uses->list.count * USE_FIELDS, sizeof *cells));
    struct gpui_row_cell *end = put_cells(cells, 0, (const double *)sums, SUM_FIELDS);
    for (size_t i = 0; i < uses->list.count; i++) {
        const struct gpui_process_use *entry = &uses->list.items[i];
        end = put_cells(end, entry->process->number + 1, (const double *)&entry->use, USE_FIELDS);
    }
    size_t count = (size_t)(end - cells);
    row->cells.capacity = gpui_max(1, row->cells.count + count);
    row->cells.items =
        gpui_checked(reallocarray(row->cells.items, row->cells.capacity, sizeof *cells));
    memcpy(row->cells.items + row->cells.count, cells, count * sizeof *cells);
    row->cells.count += count;
    free(cells);
}

void gpui_add_to_row(struct gpui_ledger_row *row, const struct gpui_sums *sums) {
    add_cells(row, sums, &(struct gpui_uses){0});
}

// Keeps the memory of the uses and the sites.
static void close_open_rows(struct gpui_row_builder *builder, struct gpui_rows *rows) {
    for (enum gpui_row_kind kind = 0; kind < GPUI_ROW_KINDS; kind++) {
        struct gpui_open_row *open = &builder->open[kind];
        if (open->sums.time_ns <= 0) {
            continue;
        }
        struct gpui_ledger_row *row = GPUI_APPEND(rows->list);
        *row = (struct gpui_ledger_row){.when = builder->when, .kind = kind};
        add_cells(row, &open->sums, &open->uses);
        row->sites = gpui_thin_out_sites(&open->sites);
        gpui_site_times_clear(&open->sites);
        gpui_uses_clear(&open->uses);
        open->sums = (struct gpui_sums){0};
    }
    builder->when = (struct gpui_interval){0};
}

void gpui_close_rows(struct gpui_row_builder *builder, struct gpui_rows *rows) {
    close_open_rows(builder, rows);
    for (enum gpui_row_kind kind = 0; kind < GPUI_ROW_KINDS; kind++) {
        gpui_uses_free(&builder->open[kind].uses);
        gpui_site_times_free(&builder->open[kind].sites);
    }
}

void gpui_add_window(struct gpui_row_builder *builder, struct gpui_rows *rows,
                     struct gpui_interval window, enum gpui_row_kind kind,
                     const struct gpui_sums *sums, const struct gpui_uses *uses) {
    if (window.start_ns >= builder->when.start_ns + builder->row_ns || !builder->when.end_ns) {
        close_open_rows(builder, rows);
        builder->when.start_ns = window.start_ns;
    }
    builder->when.end_ns = window.end_ns;
    struct gpui_open_row *open = &builder->open[kind];
    gpui_add_fields(&open->sums, sums, sizeof *sums);
    for (size_t i = 0; i < uses->list.count; i++) {
        const struct gpui_process_use *entry = &uses->list.items[i];
        size_t at = gpui_word_number(&open->uses.index, entry->process->number, 0, 0);
        if (at == open->uses.list.count) {
            *GPUI_PUSH(open->uses.list) = *entry;
        } else {
            gpui_add_fields(&open->uses.list.items[at].use, &entry->use, sizeof entry->use);
        }
    }
}

void gpui_add_window_sites(struct gpui_row_builder *builder, enum gpui_row_kind kind,
                           const gpui_site_times *sites) {
    for (size_t i = 0; i < sites->count; i++) {
        gpui_add_site_time(&builder->open[kind].sites, sites->items[i].number,
                           sites->items[i].time_ns);
    }
}

void gpui_add_up_row(const struct gpui_rows *rows, const struct gpui_ledger_row *row,
                     struct gpui_sums *sums, struct gpui_uses *uses) {
    const struct gpui_row_cell *cells = row->cells.items;
    for (size_t i = 0, count = row->cells.count; i < count;) {
        uint32_t process = cells[i].process;
        double *fields =
            process
                ? (double *)gpui_add_use(uses, rows->process_table->processes.items[process - 1])
                : (double *)sums;
        for (; i < count && cells[i].process == process; i++) {
            fields[cells[i].field] += cells[i].value;
        }
    }
}

static void free_own_rows(struct gpui_rows *rows) {
    for (size_t i = 0; i < rows->list.count; i++) {
        free(rows->list.items[i].cells.items);
        free(rows->list.items[i].sites.items);
    }
    free(rows->list.items);
    gpui_steps_free(&rows->steps);
    gpui_table_free(&rows->kernels);
    gpui_site_table_free(&rows->sites);
    gpui_lock_log_free(&rows->locks);
    gpui_mapped_kernels_free(&rows->mapped);
    if (rows->process_table) {
        gpui_process_table_free(rows->process_table);
    }
    free(rows->process_table);
    free(rows->neighbours.items);
    free(rows->gpu_users.items);
    gpui_last_refusal_free(rows->last_refusal);
    free(rows);
}

void gpui_rows_free(struct gpui_rows *rows) {
    if (rows->timed) {
        gpui_uses_free(&rows->timed_uses);
        gpui_site_times_free(&rows->timed_sites);
        free(rows->timed);
        free_own_rows(rows->timed_rows);
    }
    free_own_rows(rows);
}
