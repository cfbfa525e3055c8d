// Follows the beginnings of the ranges that a user has named as the step.
#include <string.h>

#include "tools/analysis/steps/period.h"

struct gpui_range_marks {
    struct gpui_cursor *cursor;
    const struct gpui_event *next;
    uint64_t from_ns;
    uint64_t domain;
    bool *is_named; // by text
    size_t texts;
};

static void name_family(struct gpui_range_marks *marks, const struct gpui_names *names,
                        uint64_t member) {
    char *wanted = gpui_without_numbers(gpui_text(names, member));
    for (size_t id = 0; id < marks->texts; id++) {
        char *blanked = gpui_without_numbers(gpui_text(names, id));
        marks->is_named[id] = strcmp(blanked, wanted) == 0;
        free(blanked);
    }
    free(wanted);
}

struct gpui_range_marks *gpui_range_marks_open(struct gpui_process *process,
                                               struct gpui_range_pattern pattern) {
    struct gpui_range_marks *marks = gpui_allocate(1, sizeof *marks);
    marks->from_ns = gpui_max(process->header.overwritten_until_ns, process->window.from_ns);
    marks->domain = pattern.domain;
    marks->texts = process->names.texts.count;
    marks->is_named = gpui_allocate(marks->texts, sizeof *marks->is_named);
    if (pattern.any_number) {
        name_family(marks, &process->names, pattern.name);
    } else if (pattern.name < marks->texts) {
        marks->is_named[pattern.name] = true;
    }
    marks->cursor = gpui_cursor_open(process, 1 << GPUI_RANGE, marks->from_ns);
    marks->next = gpui_cursor_next(marks->cursor);
    return marks;
}

bool gpui_range_has_begun(struct gpui_range_marks *marks, uint64_t now_ns) {
    bool begun = false;
    for (; marks->next && marks->next->fields.span.start_ns <= now_ns;
         marks->next = gpui_cursor_next(marks->cursor)) {
        const struct gpui_range *range = &marks->next->fields.range;
        begun |= range->span.start_ns > marks->from_ns && range->domain == marks->domain &&
                 range->name < marks->texts && marks->is_named[range->name];
    }
    return begun;
}

void gpui_range_marks_close(struct gpui_range_marks *marks) {
    if (marks) {
        gpui_cursor_close(marks->cursor);
        free(marks->is_named);
        free(marks);
    }
}
