// Colour for stdout. Unless that is a terminal that wants colour, every code is the empty string.
#ifndef GPUI_OUTPUT_COLOUR_H
#define GPUI_OUTPUT_COLOUR_H

enum gpui_colour {
    GPUI_PLAIN, // ends any other
    GPUI_BOLD,
    GPUI_RED,
    GPUI_GREEN,
};

// Takes no column: printf("%s%-8s%s", gpui_colour(GPUI_RED), word, gpui_colour(GPUI_PLAIN)).
const char *gpui_colour(enum gpui_colour colour);

#endif
