#include "tools/output/json.h"

#include <inttypes.h>
#include <math.h>

#include "common/system/clock.h"
#include "tools/trace/support.h"

static void start_member(struct gpui_json *json, const char *key) {
    if (json->on_one_line) {
        fputs(json->has_members && json->depth ? ", " : "", json->out);
    } else if (json->depth) {
        fprintf(json->out, "%s\n%*s", json->has_members ? "," : "", 2 * json->depth, "");
    }
    if (key) {
        fprintf(json->out, "\"%s\": ", key);
    }
    json->has_members = true;
}

void gpui_json_open(struct gpui_json *json, const char *key, char bracket) {
    start_member(json, key);
    fputc(bracket, json->out);
    json->depth++;
    json->has_members = false;
}

void gpui_json_close(struct gpui_json *json, char bracket) {
    json->depth--;
    if (json->has_members && !json->on_one_line) {
        fprintf(json->out, "\n%*s", 2 * json->depth, "");
    }
    fprintf(json->out, "%c%s", bracket, json->depth ? "" : "\n");
    json->has_members = true;
}

// Of those at the start that stand for themselves.
static size_t plain_bytes(const char *text) {
    size_t bytes = 0;
    while (text[bytes] >= 0x20 && text[bytes] < 0x7f && text[bytes] != '"' && text[bytes] != '\\') {
        bytes++;
    }
    return bytes;
}

void gpui_json_string(FILE *out, const char *text) {
    fputc('"', out);
    while (*text) {
        size_t length = gpui_max(plain_bytes(text), gpui_utf8_length(text));
        if (!length) {
            fputs("\\ufffd", out);
        } else if (*text == '"' || *text == '\\') {
            fprintf(out, "\\%c", *text);
        } else if ((uint8_t)*text < 0x20 || *text == 0x7f) {
            fprintf(out, "\\u%04x", (unsigned)*text);
        } else if ((uint8_t)text[0] == 0xc2 &&
                   (uint8_t)text[1] < 0xa0) { // terminals obey these too
            fprintf(out, "\\u%04x", (uint8_t)text[1]);
        } else {
            fwrite(text, 1, length, out);
        }
        text += length ? length : 1;
    }
    fputc('"', out);
}

void gpui_json_text(struct gpui_json *json, const char *key, const char *text) {
    start_member(json, key);
    if (text && text[0]) {
        gpui_json_string(json->out, text);
    } else {
        fputs("null", json->out);
    }
}

void gpui_json_count(struct gpui_json *json, const char *key, uint64_t count) {
    start_member(json, key);
    fprintf(json->out, "%" PRIu64, count);
}

void gpui_json_flag(struct gpui_json *json, const char *key, bool flag) {
    start_member(json, key);
    fputs(flag ? "true" : "false", json->out);
}

void gpui_json_number(struct gpui_json *json, const char *key, double number) {
    start_member(json, key);
    if (isfinite(number)) {
        fprintf(json->out, "%.10g", number);
    } else {
        fputs("null", json->out);
    }
}

void gpui_json_unix_seconds(struct gpui_json *json, const char *key, uint64_t wall_ns) {
    start_member(json, key);
    fprintf(json->out, "%.6f", (double)wall_ns / GPUI_SECOND);
}

void gpui_json_seconds(struct gpui_json *json, const char *key, double nanoseconds) {
    gpui_json_number(json, key, nanoseconds / GPUI_SECOND);
}
