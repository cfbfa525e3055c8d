#include "tools/output/colour.h"

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static bool wants_colour(void) {
    const char *refusal = getenv("NO_COLOR"); // by its convention, it counts unless it is empty
    const char *terminal = getenv("TERM");
    return !(refusal && refusal[0]) && terminal && terminal[0] && strcmp(terminal, "dumb") != 0 &&
           isatty(STDOUT_FILENO);
}

const char *gpui_colour(enum gpui_colour colour) {
    static const char *const codes[] = {
        [GPUI_PLAIN] = "\x1b[0m",
        [GPUI_BOLD] = "\x1b[1m",
        [GPUI_RED] = "\x1b[1;31m",
        [GPUI_GREEN] = "\x1b[32m",
    };
    return wants_colour() ? codes[colour] : "";
}
