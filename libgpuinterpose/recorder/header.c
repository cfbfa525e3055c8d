#include "libgpuinterpose/recorder/header.h"

#include <string.h>
#include <unistd.h>

#include "common/format/checksum.h"
#include "common/system/clock.h"
#include "libgpuinterpose/buffers/shared.h"

#define TAKE(field) (header->field = __atomic_load_n(&gpui_trace_header->field, __ATOMIC_RELAXED))
#define TAKE_TEXT(field) memcpy(header->field, gpui_trace_header->field, sizeof header->field - 1)

static uint64_t alive_ns;

void gpui_header_start(union gpui_header_page *page) {
    struct gpui_header *header = &page->header;
    *header = *gpui_trace_header;
    header->boot_id[sizeof header->boot_id - 1] = '\0';
    header->executable[sizeof header->executable - 1] = '\0';
    header->recorder_pid = (uint32_t)getpid();
    gpui_header_note_alive();
    gpui_header_update(page, &(struct gpui_file_totals){0});
}

void gpui_header_update(union gpui_header_page *page, const struct gpui_file_totals *totals) {
    struct gpui_header *header = &page->header;
    TAKE(level);
    TAKE(flags);
    TAKE(ending);
    TAKE(exit_status_plus_one);
    TAKE(cupti_version);
    TAKE(driver_version);
    TAKE(cupti_dropped);
    TAKE(unwrapped_lookups);
    TAKE(light_from_ns);
    TAKE(cost_ns);
    TAKE(graph_cost_ns);
    TAKE(held_ns);
    TAKE(counted_from_ns);
    for (int kind = 0; kind < GPUI_CALL_KINDS; kind++) {
        TAKE(counted[kind]);
    }
    TAKE_TEXT(light_reason);
    TAKE_TEXT(unwinder);
    for (int kind = 0; kind < GPUI_EVENT_KINDS; kind++) {
        TAKE(dropped[kind]);
        header->dropped[kind] += totals->dropped[kind];
    }
    header->chunks = totals->chunks;
    header->overwritten_until_ns = totals->overwritten_until_ns;
    header->alive_ns = alive_ns;
    header->checksum = gpui_header_checksum(page);
}

void gpui_header_note_alive(void) {
    alive_ns = gpui_now_ns();
}
