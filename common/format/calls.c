#include "common/format/calls.h"

#include <string.h>

const struct gpui_api gpui_apis[GPUI_API_COUNT] = {
#define GPUI_API GPUI_API_ROW
#include "common/format/calls.def"
};

int gpui_api_find(const char *name) {
    for (int api = 0; api < GPUI_API_COUNT; api++) {
        if (strcmp(gpui_apis[api].name, name) == 0) {
            return api;
        }
    }
    return -1;
}
