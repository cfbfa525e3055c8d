// One decoded event.
#ifndef GPUI_TRACE_EVENT_H
#define GPUI_TRACE_EVENT_H

#include "common/format/records.h"

struct gpui_event {
    enum gpui_kind kind;
    uint32_t position; // in its chunk
    union gpui_fields fields;
};

#endif
