#include "tools/output/html/json_buffer.h"

#include <inttypes.h>
#include <string.h>

// JSON has "<" only inside strings, where its escape means the same and can end no element. The
// indentation of lines is left out.
static ssize_t append(void *cookie, const char *bytes, size_t size) {
    struct gpui_json_buffer *buffer = cookie;
    for (size_t i = 0; i < size; i++) {
        bool starts_line = buffer->text.count && buffer->text.items[buffer->text.count - 1] == '\n';
        if (bytes[i] == '<') {
            for (const char *escape = "\\u003c"; *escape; escape++) {
                *GPUI_APPEND(buffer->text) = *escape;
            }
        } else if (bytes[i] != ' ' || !starts_line) {
            *GPUI_APPEND(buffer->text) = bytes[i];
        }
    }
    return (ssize_t)size;
}

struct gpui_json_buffer *gpui_json_buffer_new(void) {
    struct gpui_json_buffer *buffer = gpui_allocate(1, sizeof *buffer);
    buffer->json.out = fopencookie(buffer, "w", (cookie_io_functions_t){.write = append});
    if (!buffer->json.out) {
        gpui_message("out of memory");
        exit(GPUI_EXIT_ERROR);
    }
    gpui_json_open(&buffer->json, NULL, '[');
    return buffer;
}

size_t gpui_json_buffer_bytes(struct gpui_json_buffer *buffer) {
    fflush(buffer->json.out);
    return buffer->text.count;
}

void gpui_json_buffer_print(struct gpui_json_buffer *buffer, FILE *out) {
    size_t bytes = gpui_json_buffer_bytes(buffer);
    fwrite(buffer->text.items, 1, bytes, out);
    fputc(']', out);
}

void gpui_json_buffer_free(struct gpui_json_buffer *buffer) {
    fclose(buffer->json.out);
    free(buffer->text.items);
    free(buffer);
}

void gpui_json_buffer_rewind(struct gpui_json_buffer *buffer, size_t bytes,
                             struct gpui_json state) {
    fflush(buffer->json.out);
    buffer->text.count = bytes;
    buffer->json = state;
}

void gpui_json_clipped(struct gpui_json *json, const char *key, const char *text,
                       size_t most_bytes) {
    char *safe = gpui_printable(text ? text : "");
    if (strlen(safe) > most_bytes) {
        size_t end = most_bytes - strlen("...");
        while (!gpui_utf8_length(safe + end)) {
            end--;
        }
        memcpy(safe + end, "...", sizeof "...");
    }
    gpui_json_text(json, key, safe);
    free(safe);
}

void gpui_json_packed(struct gpui_json *json, size_t index, int64_t number) {
    fprintf(json->out, "%s%" PRId64, index ? "," : "", number);
}
