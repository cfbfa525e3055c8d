#include "common/system/cupti_versions.h"

// CUPTI numbered its versions in sequence up to CUDA 12, and as MMmmpp since.
enum {
    VERSION_11_8 = 18,
    VERSION_12_8 = 26,
    VERSION_12_LAST = 28,
    VERSION_13_0 = 130000,
    VERSION_13_1 = 130100,
    VERSION_14_0 = 140000,
};

bool gpui_cupti_version_known(uint32_t version) {
    return (version >= VERSION_11_8 && version <= VERSION_12_LAST) ||
           (version >= VERSION_13_0 && version < VERSION_14_0);
}

// With copy and memset nodes, that crashes the program or changes its results. The release notes
// call it fixed in 12.4 Update 1, but it was measured there and in 12.6.
bool gpui_cupti_can_time_whole_graphs(uint32_t version) {
    return version >= VERSION_12_8;
}

// Those that have come through tests/gpu/test_windows.py. 12.6 crashed there.
bool gpui_cupti_can_finalise(uint32_t version) {
    return gpui_cupti_version_known(version) && version >= VERSION_12_8 && version < VERSION_13_1;
}

// 12.8 waits for the GPU there, and blocks every launch meanwhile.
bool gpui_cupti_disables_at_once(uint32_t version) {
    return version >= VERSION_13_0;
}
