#include "tools/trace/names.h"

#include <string.h>

#include "common/format/exchanges.h"

// Ids are given out in sequence, so a far leap is damage, and must not size an array.
enum {
    MAX_ID_LEAP = 4096,
    MAX_API_ID = 4095,
};

#define REACH(array, id)                                                                           \
    while ((array).count <= (id)) {                                                                \
        (void)GPUI_APPEND(array);                                                                  \
    }

// The text from `offset` in the tail, up to a NUL or the end.
static char *text_at(struct gpui_bytes tail, size_t offset) {
    offset = gpui_min(offset, tail.size);
    return memcpy(gpui_allocate(tail.size - offset + 1, 1), tail.data + offset, tail.size - offset);
}

static bool add_text(struct gpui_names *names, uint64_t id, struct gpui_bytes tail) {
    if (id > names->texts.count + MAX_ID_LEAP) {
        return false;
    }
    REACH(names->texts, id)
    free(names->texts.items[id]);
    names->texts.items[id] = text_at(tail, 0);
    enum gpui_nccl_kernel kind = gpui_nccl_kernel_of(names->texts.items[id]);
    if (kind != GPUI_NOT_NCCL || id < names->nccl_kinds.count) {
        REACH(names->nccl_kinds, id)
        names->nccl_kinds.items[id] = (uint8_t)kind;
    }
    return true;
}

static bool add_api(struct gpui_names *names, struct gpui_name name, struct gpui_bytes tail) {
    if (name.id > MAX_API_ID || name.detail > UINT8_MAX) {
        return false;
    }
    REACH(names->apis, name.id)
    struct gpui_api_name *api = &names->apis.items[name.id];
    if (!api->name) {
        api->name = text_at(tail, 0);
        api->runtime_name = text_at(tail, strlen(api->name) + 1);
        api->op = (enum gpui_op)name.detail;
    }
    return true;
}

static bool add_device(struct gpui_names *names, struct gpui_name name, struct gpui_bytes tail) {
    uint64_t id = name.id;
    if (id == 0 || id > MAX_ID_LEAP || tail.size < GPUI_UUID_BYTES) {
        return false;
    }
    REACH(names->devices, id)
    struct gpui_device *device = &names->devices.items[id];
    gpui_format_uuid(tail.data, device->uuid);
    device->flags = name.detail;
    device->address = name.address;
    free(device->model);
    device->model = text_at(tail, GPUI_UUID_BYTES);
    return true;
}

static bool add_module(struct gpui_names *names, struct gpui_name name, struct gpui_bytes tail) {
    if (name.id > names->modules.count + MAX_ID_LEAP || name.detail > tail.size ||
        name.detail > sizeof names->modules.items->build_id) {
        return false;
    }
    REACH(names->modules, name.id)
    struct gpui_module *module = &names->modules.items[name.id];
    memcpy(module->build_id, tail.data, name.detail);
    module->build_id_bytes = name.detail;
    free(module->path);
    free(module->function);
    module->path = text_at(tail, name.detail);
    module->function = NULL;
    return true;
}

static bool add_function(struct gpui_names *names, uint64_t id, struct gpui_bytes tail) {
    size_t function_bytes = strnlen((const char *)tail.data, tail.size);
    if (function_bytes == tail.size) {
        return false;
    }
    struct gpui_bytes file = {tail.data + function_bytes + 1, tail.size - function_bytes - 1};
    if (!add_module(names, (struct gpui_name){.id = id}, file)) {
        return false;
    }
    names->modules.items[id].function = text_at(tail, 0);
    return true;
}

static bool add_stack(struct gpui_names *names, uint64_t id, struct gpui_bytes tail) {
    if (id > names->stacks.count + MAX_ID_LEAP) {
        return false;
    }
    REACH(names->stacks, id)
    free((void *)names->stacks.items[id].data);
    names->stacks.items[id] = (struct gpui_bytes){(uint8_t *)text_at(tail, 0), tail.size};
    return true;
}

static void add_symbol(struct gpui_names *names, struct gpui_name name, struct gpui_bytes tail) {
    gpui_symbols *symbols = gpui_symbols_at(names, (struct gpui_address){name.id, name.address});
    char *function = text_at(tail, 0);
    *GPUI_APPEND(*symbols) = (struct gpui_symbol){function, text_at(tail, strlen(function) + 1),
                                                  name.detail, GPUI_NATIVE};
}

static bool add_history(struct gpui_names *names, uint64_t part, struct gpui_bytes tail) {
    if (part >= GPUI_HISTORY_PARTS || tail.size != GPUI_HISTORY_PART_BYTES) {
        return false;
    }
    names->history = names->history ? names->history : gpui_allocate(1, sizeof *names->history);
    memcpy((uint8_t *)names->history + part * GPUI_HISTORY_PART_BYTES, tail.data, tail.size);
    names->history_parts |= 1U << part;
    return true;
}

bool gpui_names_add(struct gpui_names *names, const struct gpui_record *record) {
    struct gpui_name name = record->fields.name;
    switch (record->kind) {
    case GPUI_NAME_TEXT:
        return add_text(names, name.id, record->tail);
    case GPUI_NAME_API:
        return add_api(names, name, record->tail);
    case GPUI_NAME_DEVICE:
        return add_device(names, name, record->tail);
    case GPUI_NAME_MODULE:
        return add_module(names, name, record->tail);
    case GPUI_NAME_FUNCTION:
        return add_function(names, name.id, record->tail);
    case GPUI_NAME_STACK:
        return add_stack(names, name.id, record->tail);
    case GPUI_NAME_SYMBOL:
        add_symbol(names, name, record->tail);
        return true;
    case GPUI_NAME_HISTORY:
        return add_history(names, name.id, record->tail);
    case GPUI_NAME_MACHINE:
        names->machine = names->machine ? names->machine : gpui_allocate(1, sizeof *names->machine);
        gpui_machine_unpack(names->machine, name, record->tail);
        return true;
    default:
        return true; // a later version's
    }
}

static void free_symbols(gpui_symbols *symbols) {
    for (size_t i = 0; i < symbols->count; i++) {
        free(symbols->items[i].function);
        free(symbols->items[i].file);
    }
    free(symbols->items);
}

void gpui_names_free(struct gpui_names *names) {
    for (size_t i = 0; i < names->texts.count; i++) {
        free(names->texts.items[i]);
    }
    for (size_t i = 0; i < names->apis.count; i++) {
        free(names->apis.items[i].name);
        free(names->apis.items[i].runtime_name);
    }
    for (size_t i = 0; i < names->devices.count; i++) {
        free(names->devices.items[i].model);
    }
    for (size_t i = 0; i < names->modules.count; i++) {
        free(names->modules.items[i].path);
        free(names->modules.items[i].function);
    }
    for (size_t i = 0; i < names->stacks.count; i++) {
        free((void *)names->stacks.items[i].data);
    }
    for (size_t i = 0; i < names->symbols.count; i++) {
        free_symbols(&names->symbols.items[i]);
    }
    free(names->texts.items);
    free(names->nccl_kinds.items);
    free(names->apis.items);
    free(names->devices.items);
    free(names->modules.items);
    free(names->stacks.items);
    free(names->symbols.items);
    free(names->machine);
    free(names->history);
    gpui_intern_free(&names->symbol_index);
}

const char *gpui_text(const struct gpui_names *names, uint64_t id) {
    return id < names->texts.count && names->texts.items[id] ? names->texts.items[id] : "";
}

static char unnamed[] = "(unnamed call)";
const struct gpui_api_name gpui_unnamed_api = {unnamed, unnamed + sizeof unnamed - 1,
                                               GPUI_OP_SETUP};

const struct gpui_device *gpui_device_of(const struct gpui_names *names, uint64_t id) {
    bool known = id < names->devices.count && names->devices.items[id].model;
    return known ? &names->devices.items[id] : NULL;
}

uint64_t gpui_device_with(const struct gpui_names *names, const char *uuid) {
    for (uint64_t id = 1; id < names->devices.count; id++) {
        if (strcmp(names->devices.items[id].uuid, uuid) == 0) {
            return id;
        }
    }
    return 0;
}

const struct gpui_module *gpui_module_of(const struct gpui_names *names, uint64_t id) {
    bool known = id < names->modules.count && names->modules.items[id].path;
    return known ? &names->modules.items[id] : NULL;
}

struct gpui_stack gpui_stack_of(const struct gpui_names *names, uint64_t id) {
    struct gpui_stack stack;
    stack.count = 0; // its frames are too many to clear
    struct gpui_bytes packed = {0};
    if (id < names->stacks.count) {
        packed = names->stacks.items[id];
    }
    while (stack.count < GPUI_MAX_FRAMES &&
           gpui_varint_take(&packed, &stack.frames[stack.count].module) &&
           gpui_varint_take(&packed, &stack.frames[stack.count].address)) {
        stack.count++;
    }
    return stack;
}

bool gpui_python_frame(const struct gpui_names *names, struct gpui_address frame,
                       struct gpui_symbol *symbol) {
    const struct gpui_module *module = gpui_module_of(names, frame.module);
    if (!module || !module->function) {
        return false;
    }
    *symbol = (struct gpui_symbol){module->function, module->path, frame.address, GPUI_PYTHON};
    return true;
}

gpui_symbols *gpui_symbols_at(struct gpui_names *names, struct gpui_address address) {
    return GPUI_KEYED(names->symbols, names->symbol_index, &address, sizeof address);
}
