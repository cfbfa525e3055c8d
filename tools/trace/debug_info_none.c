// Built in place of debug_info_libdw.c where elfutils is not installed.
#include "tools/trace/debug_info.h"

void gpui_read_debug_info(const struct gpui_module *module, uint64_t address,
                          gpui_symbols *symbols) {
    (void)module, (void)address, (void)symbols;
    static bool warned;
    if (!warned) {
        gpui_message("built without libdw, so call sites show as file+offset; install libdw-dev "
                     "and run make again");
    }
    warned = true;
}
