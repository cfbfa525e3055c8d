#include "tools/trace/stored_commands.h"

#include <string.h>

#include "common/system/command.h"
#include "tools/trace/cursor.h"

// The result is never longer.
static void filter_text(const struct gpui_names *names, uint64_t id) {
    char *text = names->texts.items[id];
    if (text) {
        char *words = gpui_format("%s", text);
        gpui_filter_command(words, strlen(words), GPUI_OF_NEIGHBOUR, text, strlen(text) + 1);
        free(words);
    }
}

static void mark(const struct gpui_names *names, bool *marks, uint64_t id) {
    if (id < names->texts.count) {
        marks[id] = true;
    }
}

static void mark_history(const struct gpui_names *names, bool *marks) {
    for (size_t at = 0; names->history && at < GPUI_EPOCHS; at++) {
        for (size_t i = 0; i < GPUI_EPOCH_NEIGHBOURS; i++) {
            mark(names, marks, names->history->epochs[at].neighbours[i].command);
        }
    }
    for (size_t i = 0; names->history && i < GPUI_HISTORY_RUNNERS_UP; i++) {
        mark(names, marks, names->history->runners_up[i].command);
    }
}

static void filter_neighbours(struct gpui_process *process) {
    const struct gpui_names *names = &process->names;
    bool *is_command = gpui_allocate(names->texts.count, sizeof *is_command);
    struct gpui_cursor *cursor = gpui_cursor_open(process, 1 << GPUI_HOST_PROCESS, 0);
    for (const struct gpui_event *event; (event = gpui_cursor_next(cursor));) {
        mark(names, is_command, event->fields.process.command);
    }
    gpui_cursor_close(cursor);
    mark_history(names, is_command);
    for (size_t id = 0; id < names->texts.count; id++) {
        if (is_command[id]) {
            filter_text(names, id);
        }
    }
    free(is_command);
}

void gpui_filter_stored_commands(struct gpui_process *process) {
    struct gpui_header *header = &process->header;
    if (header->command_digest || gpui_keeps_whole_commands()) {
        return;
    }
    char *words = gpui_format("%s", header->command);
    header->command_digest = gpui_command_digest(words, strlen(words));
    gpui_filter_command(words, strlen(words), GPUI_OF_STORED_JOB, header->command,
                        sizeof header->command);
    free(words);
    filter_neighbours(process);
    process->texts_filtered = true;
}

// Those of its texts that may have a blank in them, a command aside.
static void mark_event(const struct gpui_names *names, bool *used, const struct gpui_event *event) {
    const union gpui_fields *fields = &event->fields;
    if (gpui_kind_in(event->kind, GPUI_CALL_MASK)) {
        mark(names, used, fields->call.name);
    } else if (gpui_kind_in(event->kind, GPUI_WORK_MASK)) {
        mark(names, used, fields->work.name);
    } else if (event->kind == GPUI_RANGE) {
        mark(names, used, fields->range.name);
        mark(names, used, fields->range.domain);
    } else if (event->kind == GPUI_THREAD_SAMPLE || event->kind == GPUI_HOST_THREAD) {
        mark(names, used, fields->thread.name);
        mark(names, used, fields->thread.on);
    } else if (event->kind == GPUI_HOST_PROCESS) {
        mark(names, used, fields->process.user);
        mark(names, used, fields->process.job);
    } else if (event->kind == GPUI_SIGNAL && fields->signal.type == GPUI_SIGNAL_GROUP) {
        mark(names, used, fields->signal.group.quota_group);
    }
}

void gpui_filter_unused_texts(struct gpui_process *process) {
    const struct gpui_names *names = &process->names;
    if (!process->texts_filtered) {
        return;
    }
    bool *used = gpui_allocate(names->texts.count, sizeof *used);
    struct gpui_cursor *cursor = gpui_cursor_open(process, ~0U, 0);
    for (const struct gpui_event *event; (event = gpui_cursor_next(cursor));) {
        mark_event(names, used, event);
    }
    gpui_cursor_close(cursor);
    for (size_t id = 0; id < names->texts.count; id++) {
        if (!used[id] && strpbrk(gpui_text(names, id), " \t\n")) {
            filter_text(names, id);
        }
    }
    free(used);
}

struct gpui_bytes gpui_with_filtered_texts(const struct gpui_process *process,
                                           struct gpui_bytes names, uint8_t *out) {
    struct gpui_codec codec = {0};
    struct gpui_record record;
    size_t size = 0;
    for (const uint8_t *start = names.data; gpui_decode(&codec, &names, &record);
         start = names.data) {
        size_t record_bytes = (size_t)(names.data - start);
        const char *text = gpui_text(&process->names, record.fields.name.id);
        if (record.kind == GPUI_NAME_TEXT && strlen(text) < record.tail.size) {
            size += gpui_encode(
                NULL, GPUI_NAME_TEXT, &(union gpui_fields){.name.id = record.fields.name.id},
                (struct gpui_bytes){(const uint8_t *)text, strlen(text)}, out + size);
        } else {
            memcpy(out + size, start, record_bytes);
            size += record_bytes;
        }
    }
    return (struct gpui_bytes){out, size};
}
