#include "common/format/exchanges.h"

#include <string.h>

const struct gpui_exchange_api gpui_exchange_apis[GPUI_EXCHANGE_API_COUNT] = {
#define GPUI_EXCHANGE_API(name, op, ...) {#name, op, {__VA_ARGS__}},
#include "common/format/exchanges.def"
};

int gpui_exchange_find(const char *name) {
    name += name[0] == 'P';
    for (int api = 0; api < GPUI_EXCHANGE_API_COUNT; api++) {
        if (strcmp(gpui_exchange_apis[api].name, name) == 0) {
            return api;
        }
    }
    return -1;
}

enum gpui_nccl_kernel gpui_nccl_kernel_of(const char *name) {
    if (strncmp(name, "_Z", 2) == 0) {
        name += 2 + strspn(name + 2, "0123456789");
    }
    // ncclKernel_, ncclDevKernel_, ncclSymDevKernel_, and before 2.8 as in
    // ncclAllReduceRingKernel_.
    if (strncmp(name, "nccl", 4) != 0 || !strstr(name, "Kernel")) {
        return GPUI_NOT_NCCL;
    }
    return strstr(name, "SendRecv") ? GPUI_NCCL_POINT_TO_POINT : GPUI_NCCL_COLLECTIVE;
}
