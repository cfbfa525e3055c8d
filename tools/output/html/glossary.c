#include "tools/output/html/glossary.h"

#include <string.h>

#include "tools/analysis/calls.h"
#include "tools/analysis/phrases.h"
#include "tools/analysis/ranks/exchanges.h"
#include "tools/output/words.h"

enum {
    // Inlined functions can make a stack much longer than its addresses.
    MAX_FRAMES = 64,
};

// All of an event that its label depends on.
struct traits {
    uint64_t process;
    uint64_t kind;
    uint64_t api;
    uint64_t name;
    uint64_t stack;
    uint64_t bytes;
    uint64_t variant; // a copy's key, a range's domain, or what a thread waits for
};

static bool is_full(struct gpui_glossary *glossary) {
    return gpui_sheet_bytes(glossary->texts.sheet) + gpui_sheet_bytes(glossary->stacks.sheet) +
               gpui_sheet_bytes(glossary->labels.sheet) >
           glossary->most_bytes;
}

static uint32_t add_numbers(struct gpui_glossary *glossary, struct gpui_glossary_part *part,
                            const uint32_t *numbers, size_t count, uint32_t otherwise) {
    uint32_t id = gpui_intern_find(&part->index, numbers, count * sizeof *numbers);
    if (id || is_full(glossary)) {
        return id ? id - 1 : otherwise;
    }
    gpui_json_open(&part->sheet->json, NULL, '[');
    for (size_t i = 0; i < count; i++) {
        gpui_json_packed(&part->sheet->json, i, numbers[i]);
    }
    gpui_json_close(&part->sheet->json, ']');
    return (uint32_t)gpui_key_number(&part->index, numbers, count * sizeof *numbers);
}

uint32_t gpui_glossary_text(struct gpui_glossary *glossary, const char *text) {
    size_t bytes = strnlen(text, GPUI_PAGE_NAME_BYTES + 1);
    uint32_t id = gpui_intern_find(&glossary->texts.index, text, bytes);
    if (id || is_full(glossary)) {
        return id ? id - 1 : 0;
    }
    gpui_json_clipped(&glossary->texts.sheet->json, NULL, text, GPUI_PAGE_NAME_BYTES);
    return (uint32_t)gpui_key_number(&glossary->texts.index, text, bytes);
}

static uint32_t add_and_free(struct gpui_glossary *glossary, char *text) {
    uint32_t number = text ? gpui_glossary_text(glossary, text) : 0;
    free(text);
    return number;
}

uint32_t gpui_glossary_stack(struct gpui_glossary *glossary, const struct gpui_call_site *site) {
    uint32_t texts[2 * MAX_FRAMES] = {0};
    size_t count = gpui_min(site->frames.count, MAX_FRAMES);
    for (size_t i = 0; i < count; i++) {
        texts[2 * i] = gpui_glossary_text(glossary, site->frames.items[i].symbol.function);
        texts[2 * i + 1] = add_and_free(glossary, gpui_frame_place(&site->frames.items[i]));
    }
    return add_numbers(glossary, &glossary->stacks, texts, 2 * count, 0);
}

struct gpui_glossary gpui_glossary_start(size_t most_bytes) {
    struct gpui_glossary glossary = {.texts.sheet = gpui_sheet_new(),
                                     .stacks.sheet = gpui_sheet_new(),
                                     .labels.sheet = gpui_sheet_new(),
                                     .most_bytes = most_bytes};
    gpui_glossary_text(&glossary, "");
    gpui_glossary_stack(&glossary, &(struct gpui_call_site){0});
    for (uint32_t tone = 0; tone < GPUI_TONES; tone++) {
        uint32_t label[] = {tone, 0, 0, 0};
        add_numbers(&glossary, &glossary.labels, label, GPUI_COUNT_OF(label), 0);
    }
    return glossary;
}

void gpui_glossary_free(struct gpui_glossary *glossary) {
    struct gpui_glossary_part *parts[] = {&glossary->texts, &glossary->stacks, &glossary->labels};
    for (size_t i = 0; i < GPUI_COUNT_OF(parts); i++) {
        gpui_sheet_free(parts[i]->sheet);
        gpui_intern_free(&parts[i]->index);
    }
    gpui_intern_free(&glossary->met);
}

enum gpui_tone gpui_tone_of(const struct gpui_process *process, enum gpui_kind kind,
                            const union gpui_fields *fields) {
    switch (kind) {
    case GPUI_WORK_KERNEL:
        return gpui_nccl_kind(process, fields->work.name) ? GPUI_TONE_EXCHANGE : GPUI_TONE_KERNEL;
    case GPUI_WORK_GRAPH:
        return GPUI_TONE_KERNEL;
    case GPUI_WORK_COPY:
    case GPUI_WORK_MEMSET:
    case GPUI_CALL_COPY:
        return GPUI_TONE_COPY;
    case GPUI_CALL_LAUNCH:
        return GPUI_TONE_LAUNCH;
    case GPUI_CALL_SYNC:
        return GPUI_TONE_SYNC;
    case GPUI_EXCHANGE:
        return GPUI_TONE_EXCHANGE;
    case GPUI_RANGE:
        return GPUI_TONE_RANGE;
    case GPUI_THREAD_SAMPLE:
        return fields->thread.wait == GPUI_WAIT_STORAGE || fields->thread.wait == GPUI_WAIT_NETWORK
                   ? GPUI_TONE_BLOCKED
                   : GPUI_TONE_ASLEEP;
    default:
        return GPUI_TONE_OTHER_CALL;
    }
}

static struct traits traits_of(enum gpui_kind kind, const union gpui_fields *fields) {
    const struct gpui_call *call = &fields->call;
    const struct gpui_work *work = &fields->work;
    if (gpui_kind_in(kind, GPUI_CALL_MASK)) {
        return (struct traits){
            .api = call->api, .name = call->name, .stack = call->stack, .bytes = call->bytes};
    }
    if (gpui_kind_in(kind, GPUI_WORK_MASK)) {
        uint64_t source = kind == GPUI_WORK_MEMSET ? GPUI_MEMORY_KINDS : work->source;
        return (struct traits){.name = work->name,
                               .bytes = work->bytes,
                               .variant = gpui_copy_key(source, work->destination)};
    }
    if (kind == GPUI_EXCHANGE) {
        const struct gpui_exchange *exchange = &fields->exchange;
        return (struct traits){
            .api = exchange->api, .stack = exchange->stack, .bytes = exchange->bytes};
    }
    return kind == GPUI_RANGE
               ? (struct traits){.name = fields->range.name, .variant = fields->range.domain}
               : (struct traits){.name = fields->thread.on, .variant = fields->thread.wait};
}

static char *title_of(const struct gpui_process *process, const struct traits *traits) {
    static const char *const waits[GPUI_WAITS] = {
        "asleep",           "blocked on storage",  "blocked on the network",
        "awaits a request", "sleeps by the clock", "awaits a lock or a pipe",
        "awaits a driver",  "awaits its input"};
    const char *memory = gpui_copy_host_memory(traits->variant);
    switch (traits->kind) {
    case GPUI_WORK_KERNEL:
        return gpui_kernel_title(process, traits->name);
    case GPUI_WORK_GRAPH:
        return gpui_format("graph");
    case GPUI_WORK_COPY:
    case GPUI_WORK_MEMSET:
        return gpui_format("%s%s%s", gpui_copy_direction(traits->variant), memory ? ", " : "",
                           memory ? memory : "");
    case GPUI_RANGE:
        return gpui_format("%s", gpui_text(&process->names, traits->name));
    case GPUI_THREAD_SAMPLE:
        return gpui_format("%s", waits[traits->variant < GPUI_WAITS ? traits->variant : 0]);
    default:
        return gpui_format("%s", gpui_familiar_name(gpui_api_of(&process->names, traits->api)));
    }
}

// NULL if there is none.
static char *detail_of(const struct gpui_process *process, const struct traits *traits) {
    if (traits->kind == GPUI_RANGE || traits->kind == GPUI_THREAD_SAMPLE) {
        uint64_t text = traits->kind == GPUI_RANGE ? traits->variant : traits->name;
        return gpui_format("%s", gpui_text(&process->names, text));
    }
    if (traits->kind == GPUI_CALL_LAUNCH) {
        return traits->name ? gpui_kernel_title(process, traits->name) : NULL;
    }
    return traits->bytes ? gpui_format("%s", gpui_size_phrase((double)traits->bytes).text) : NULL;
}

uint32_t gpui_glossary_label(struct gpui_glossary *glossary, struct gpui_process *process,
                             enum gpui_kind kind, const union gpui_fields *fields) {
    struct traits traits = traits_of(kind, fields);
    traits.process = (uintptr_t)process;
    traits.kind = kind;
    uint32_t tone = gpui_tone_of(process, kind, fields);
    uint32_t id = gpui_intern_find(&glossary->met, &traits, sizeof traits);
    if (id || is_full(glossary)) {
        return id ? (uint32_t)glossary->met.entries[id - 1].value : tone;
    }
    struct gpui_call_site site = gpui_resolve_site(process, traits.api, traits.stack);
    uint32_t label[4] = {tone, add_and_free(glossary, title_of(process, &traits))};
    label[2] = add_and_free(glossary, detail_of(process, &traits));
    label[3] = gpui_glossary_stack(glossary, &site);
    free(site.frames.items);
    uint32_t number = add_numbers(glossary, &glossary->labels, label, GPUI_COUNT_OF(label), tone);
    *gpui_lookup(&glossary->met, &traits, sizeof traits) = number;
    return number;
}
