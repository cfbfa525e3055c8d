// Another tool that wants NVTX. It prints each push, and names itself if no tool is named yet.
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

#include "libgpuinterpose/hooks/nvtx_abi.h"

int InitializeInjectionNvtx2(gpui_nvtx_get_table *get_table);

static int push(const char *name) {
    printf("pushed %s\n", name);
    return 0;
}

int InitializeInjectionNvtx2(gpui_nvtx_get_table *get_table) {
    const struct gpui_nvtx_callbacks *callbacks = get_table(GPUI_NVTX_CALLBACKS_TABLE);
    gpui_nvtx_function ***slots = NULL;
    unsigned count = 0;
    callbacks->get_slots(GPUI_NVTX_CORE, &slots, &count);
    *slots[GPUI_NVTX_PUSH_A] = (gpui_nvtx_function *)push;
    return 1;
}

__attribute__((constructor)) static void name_self(void) {
    Dl_info self;
    if (!getenv(GPUI_NVTX_VARIABLE) && dladdr(GPUI_NVTX_ENTRY, &self)) {
        setenv(GPUI_NVTX_VARIABLE, self.dli_fname, 1);
    }
}
