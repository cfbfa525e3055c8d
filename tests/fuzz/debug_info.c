// Takes the place of the tool's reader of symbols, so that no path in a mutated trace is opened.
#include "tools/trace/debug_info.h"

void gpui_read_debug_info(const struct gpui_module *module, uint64_t address,
                          gpui_symbols *symbols) {
    (void)module, (void)address, (void)symbols;
}
