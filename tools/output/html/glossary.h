// The texts, call stacks and labels of a page, each written once and referred to by its number.
#ifndef GPUI_OUTPUT_HTML_GLOSSARY_H
#define GPUI_OUTPUT_HTML_GLOSSARY_H

#include "tools/analysis/call_sites.h"
#include "tools/output/html/sheet.h"
#include "tools/trace/cursor.h"

// What a piece of the timeline is, and so its colour. page/palette.js has them in this order.
enum gpui_tone {
    GPUI_TONE_KERNEL,
    GPUI_TONE_COPY,
    GPUI_TONE_EXCHANGE,
    GPUI_TONE_LAUNCH,
    GPUI_TONE_SYNC,
    GPUI_TONE_OTHER_CALL,
    GPUI_TONE_RANGE,
    GPUI_TONE_RUNNING,
    GPUI_TONE_RUNNABLE,
    GPUI_TONE_BLOCKED,
    GPUI_TONE_ASLEEP,
    GPUI_TONES,
};

struct gpui_glossary_part {
    struct gpui_sheet *sheet;
    struct gpui_intern index;
};

// Once it is full, what is new gets the empty text, the empty stack, or its tone's bare label.
struct gpui_glossary {
    struct gpui_glossary_part texts;
    struct gpui_glossary_part stacks; // pairs of texts: function and place
    struct gpui_glossary_part labels; // tone, title, detail, stack
    struct gpui_intern met;           // the labels of events, by their process's own ids
    size_t most_bytes;
};

struct gpui_glossary gpui_glossary_start(size_t most_bytes);
void gpui_glossary_free(struct gpui_glossary *glossary);

uint32_t gpui_glossary_text(struct gpui_glossary *glossary, const char *text);
uint32_t gpui_glossary_stack(struct gpui_glossary *glossary, const struct gpui_call_site *site);
uint32_t gpui_glossary_label(struct gpui_glossary *glossary, struct gpui_process *process,
                             enum gpui_kind kind, const union gpui_fields *fields);

// Of a thread's sample, that of the time in which it neither ran nor wanted to.
enum gpui_tone gpui_tone_of(const struct gpui_process *process, enum gpui_kind kind,
                            const union gpui_fields *fields);

#endif
