// Streams indented JSON. Any bytes may go into a string: what is not UTF-8 becomes U+FFFD.
#ifndef GPUI_OUTPUT_JSON_H
#define GPUI_OUTPUT_JSON_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

struct gpui_json {
    FILE *out;
    int depth;
    bool has_members; // the innermost open object or array
    bool on_one_line;
};

// `key` is NULL at the top and inside an array. `bracket` is one of { [ to open, and } ] to close.
void gpui_json_open(struct gpui_json *json, const char *key, char bracket);
void gpui_json_close(struct gpui_json *json, char bracket);

// NULL and the empty string both give null.
void gpui_json_text(struct gpui_json *json, const char *key, const char *text);
void gpui_json_count(struct gpui_json *json, const char *key, uint64_t count);
void gpui_json_flag(struct gpui_json *json, const char *key, bool flag);

// NAN gives null.
void gpui_json_number(struct gpui_json *json, const char *key, double number);
void gpui_json_unix_seconds(struct gpui_json *json, const char *key, uint64_t wall_ns);
void gpui_json_seconds(struct gpui_json *json, const char *key, double nanoseconds);

// A string alone, for a writer with a layout of its own.
void gpui_json_string(FILE *out, const char *text);

#endif
