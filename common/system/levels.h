// The names of the levels, as GPUI_LEVEL and --level take them.
#ifndef GPUI_SYSTEM_LEVELS_H
#define GPUI_SYSTEM_LEVELS_H

#include <strings.h>

#include "common/format/trace.h"

#define GPUI_DEFAULT_LEVEL "auto"
#define GPUI_LEVEL_NAMES "auto, full, light or off"

// -1 if there is none of that name.
static inline int gpui_level_named(const char *name) {
    static const char names[][8] = {[GPUI_LEVEL_OFF] = "off",
                                    [GPUI_LEVEL_LIGHT] = "light",
                                    [GPUI_LEVEL_FULL] = "full",
                                    [GPUI_LEVEL_AUTO] = "auto"};
    for (int level = 0; level <= GPUI_LEVEL_AUTO; level++) {
        if (strcasecmp(name, names[level]) == 0) {
            return level;
        }
    }
    return -1;
}

#endif
