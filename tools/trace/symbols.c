#include "tools/trace/symbols.h"

#include "tools/trace/debug_info.h"

const gpui_symbols *gpui_resolve(struct gpui_process *process, struct gpui_address address) {
    gpui_symbols *symbols = gpui_symbols_at(&process->names, address);
    const struct gpui_module *module = gpui_module_of(&process->names, address.module);
    if (!symbols->count && module && !process->symbols_resolved) {
        gpui_read_debug_info(module, address.address, symbols);
    }
    if (!symbols->count) {
        *GPUI_APPEND(*symbols) = (struct gpui_symbol){gpui_allocate(1, 1), gpui_allocate(1, 1), 0};
    }
    return symbols;
}
