// JSON in memory that is safe inside a script element, and whose size is known as it grows.
#ifndef GPUI_OUTPUT_HTML_JSON_BUFFER_H
#define GPUI_OUTPUT_HTML_JSON_BUFFER_H

#include "tools/output/json.h"
#include "tools/trace/support.h"

enum {
    // Longer texts are cut, so that no one of them can fill the page.
    GPUI_PAGE_NAME_BYTES = 400,
    GPUI_PAGE_PROSE_BYTES = 2000,
};

struct gpui_json_buffer {
    struct gpui_json json;
    GPUI_ARRAY(char) text;
};

// The buffer is one array, which is open until it is printed.
struct gpui_json_buffer *gpui_json_buffer_new(void);
size_t gpui_json_buffer_bytes(struct gpui_json_buffer *buffer);
void gpui_json_buffer_print(struct gpui_json_buffer *buffer, FILE *out);
void gpui_json_buffer_free(struct gpui_json_buffer *buffer);

// Takes back all that was written since the buffer had this size, and its JSON this state.
void gpui_json_buffer_rewind(struct gpui_json_buffer *buffer, size_t bytes, struct gpui_json state);

// Control characters and invalid bytes are spelt out, as in the text output.
void gpui_json_clipped(struct gpui_json *json, const char *key, const char *text,
                       size_t most_bytes);

// A member of an open array that holds only such, all on one line. `index` is its place there.
void gpui_json_packed(struct gpui_json *json, size_t index, int64_t number);

#endif
