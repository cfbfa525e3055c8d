#include "libgpuinterpose/support/settings.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "libgpuinterpose/support/copies.h"
#include "libgpuinterpose/support/warn.h"

enum {
    DEFAULT_MAX_MB = 1024,
    HIGHEST_MAX_MB = 1024 * 1024,
};

static const char *variable(const char *name) {
    const char *value = getenv(name);
    return value && value[0] ? value : NULL;
}

bool gpui_switched_off(void) {
    const char *level = variable("GPUI_LEVEL");
    return (level && strcasecmp(level, "off") == 0) || gpui_is_later_copy();
}

// Whether the variable chooses `other` over the default.
static bool chooses(const char *name, const char *usual, const char *other, const char *allowed) {
    const char *value = variable(name);
    if (value && strcasecmp(value, usual) != 0 && strcasecmp(value, other) != 0) {
        gpui_warn("%s=%s is not %s; using %s", name, value, allowed, usual);
    }
    return value && strcasecmp(value, other) == 0;
}

static uint64_t read_max_mb(void) {
    const char *value = variable("GPUI_MAX_MB");
    if (!value) {
        return DEFAULT_MAX_MB;
    }
    char *end = NULL;
    long long megabytes = strtoll(value, &end, 10);
    if (*end || megabytes < 1 || megabytes > HIGHEST_MAX_MB) {
        gpui_warn("GPUI_MAX_MB=%s is not a whole number from 1 to %d; using %d", value,
                  HIGHEST_MAX_MB, DEFAULT_MAX_MB);
        return DEFAULT_MAX_MB;
    }
    return (uint64_t)megabytes;
}

uint64_t gpui_settings_max_bytes(void) {
    return read_max_mb() << 20;
}

const char *gpui_settings_folder(void) {
    const char *folder = variable("GPUI_DIR");
    return folder ? folder : GPUI_DEFAULT_DIR;
}

struct gpui_settings gpui_settings_read(void) {
    if (gpui_switched_off()) {
        return (struct gpui_settings){.level = GPUI_LEVEL_OFF};
    }
    read_max_mb(); // for its warning, which the recorder cannot give
    bool light = chooses("GPUI_LEVEL", "full", "light", "full, light or off");
    return (struct gpui_settings){
        .level = light ? GPUI_LEVEL_LIGHT : GPUI_LEVEL_FULL,
        .label = variable("GPUI_LABEL"),
        .cupti = variable("GPUI_CUPTI"),
        .graph_nodes = chooses("GPUI_GRAPHS", "whole", "nodes", "whole or nodes"),
    };
}
