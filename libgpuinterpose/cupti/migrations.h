// Joins CUPTI's records of managed memory, of which each page may have several, into bursts.
#ifndef GPUI_CUPTI_MIGRATIONS_H
#define GPUI_CUPTI_MIGRATIONS_H

#include "libgpuinterpose/buffers/writer.h"
#include "libgpuinterpose/cupti/cupti_abi.h"

// The caller serialises these. `span` is the record's, once checked.
void gpui_migrations_add(struct gpui_writer *writer, const struct gpui_cupti_migration *record,
                         struct gpui_span span);
void gpui_migrations_write(struct gpui_writer *writer);

#endif
