// The whole of a terminal, for as long as this process is in its foreground. It is given back as it
// was on any signal that ends or suspends the process, and at exit.
#ifndef GPUI_OUTPUT_LIVE_SCREEN_H
#define GPUI_OUTPUT_LIVE_SCREEN_H

#include "tools/output/live/formats.h"

enum gpui_waking {
    GPUI_TIME_IS_UP,
    GPUI_MUST_REDRAW,
    GPUI_USER_QUITS,
};

// Whether stdout is a terminal that can be drawn on.
bool gpui_has_screen(void);

// SIZE_MAX where stdout is no terminal.
size_t gpui_screen_columns(void);

// Once, before any of the following.
void gpui_screen_open(void);

// Draws over what was there. In the background it does nothing.
void gpui_screen_draw(const struct gpui_live_snapshot *snapshot, const char *alert);

// By gpui_now_ns.
enum gpui_waking gpui_screen_wait(uint64_t until_ns);

#endif
