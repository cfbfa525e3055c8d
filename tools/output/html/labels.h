// The category, title and stack that the timeline shows for an event.
#ifndef GPUI_OUTPUT_HTML_LABELS_H
#define GPUI_OUTPUT_HTML_LABELS_H

#include "tools/output/html/string_table.h"
#include "tools/trace/cursor.h"

// What a piece of the timeline is, and so its colour. page/palette.js has them in this order.
enum gpui_category {
    GPUI_CATEGORY_KERNEL,
    GPUI_CATEGORY_COPY,
    GPUI_CATEGORY_EXCHANGE,
    GPUI_CATEGORY_LAUNCH,
    GPUI_CATEGORY_SYNC,
    GPUI_CATEGORY_OTHER_CALL,
    GPUI_CATEGORY_RANGE,
    GPUI_CATEGORY_RUNNING,
    GPUI_CATEGORY_RUNNABLE,
    GPUI_CATEGORY_BLOCKED,
    GPUI_CATEGORY_ASLEEP,
    GPUI_CATEGORIES,
};

// The number of its label in the table.
uint32_t gpui_event_label(struct gpui_string_table *strings, struct gpui_process *process,
                          enum gpui_kind kind, const union gpui_fields *fields);

// Of a thread's sample, that of the time in which it neither ran nor wanted to.
enum gpui_category gpui_category_of(const struct gpui_process *process, enum gpui_kind kind,
                                    const union gpui_fields *fields);

#endif
