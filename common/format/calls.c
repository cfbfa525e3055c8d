#include "common/format/calls.h"

#include <string.h>

#include "common/system/cuda_abi.h"

enum {
    FIRST_PER_THREAD_VERSION = 7000,
    // Of the headers that the tables were checked against. A later one may mean a new variant.
    NEWEST_KNOWN_VERSION = 13020,
};

static const int first_versions[GPUI_API_COUNT] = {
#define GPUI_VARIANT(name, version) [GPUI_API_##name] = (version),
#include "common/format/variants.def"
};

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

bool gpui_api_has_base(enum gpui_api_id api, const char *base_name) {
    const char *name = gpui_apis[api].name;
    size_t length = strlen(base_name);
    return strncmp(name, base_name, length) == 0 && (!name[length] || name[length] == '_');
}

// A call's rows are in the order of their versions, each followed by its per-thread twin.
int gpui_api_choose(const char *base_name, int cuda_version, uint64_t flags) {
    if (cuda_version > NEWEST_KNOWN_VERSION || flags > GPUI_CU_LOOKUP_PER_THREAD) {
        return -1;
    }
    int chosen = -1;
    for (int api = 0; api < GPUI_API_COUNT; api++) {
        if (!gpui_api_has_base((enum gpui_api_id)api, base_name)) {
            continue;
        }
        if (!gpui_apis[api].per_thread_stream) {
            chosen = first_versions[api] <= cuda_version ? api : chosen;
        } else if (chosen == api - 1 && flags == GPUI_CU_LOOKUP_PER_THREAD) {
            chosen = cuda_version >= FIRST_PER_THREAD_VERSION ? api : -1;
        }
    }
    return chosen;
}
