// Whatever goes in, valid JSON comes out.
#include <math.h>

#include "tests/unit/support/unit.h"
#include "tools/output/json.h"

static char written[256];

static struct gpui_json start(void) {
    FILE *out = fmemopen(written, sizeof written, "w");
    assert_non_null(out);
    return (struct gpui_json){.out = out};
}

static void expect(struct gpui_json *json, const char *text) {
    assert_int_equal(fclose(json->out), 0);
    assert_string_equal(written, text);
}

static void expect_text(const char *text, const char *escaped) {
    struct gpui_json json = start();
    gpui_json_text(&json, NULL, text);
    expect(&json, escaped);
}

static void expect_number(double number, const char *text) {
    struct gpui_json json = start();
    gpui_json_number(&json, NULL, number);
    expect(&json, text);
}

TEST(json_escapes_quotes_and_control_characters) {
    expect_text("a\"b\\c", "\"a\\\"b\\\\c\"");
    expect_text("\n\x1b\x7f", "\"\\u000a\\u001b\\u007f\"");
    expect_text("\xc2\x9b\xc2\xa0", "\"\\u009b\xc2\xa0\"");
}

TEST(json_keeps_valid_utf8) {
    expect_text("µ € \xf4\x8f\xbf\xbf", "\"µ € \xf4\x8f\xbf\xbf\"");
}

TEST(json_replaces_invalid_utf8) {
    expect_text("x\xffy", "\"x\\ufffdy\"");
    expect_text("\xe2\x82", "\"\\ufffd\\ufffd\"");                       // cut short
    expect_text("\xc3\"", "\"\\ufffd\\\"\"");                            // cut by a quote
    expect_text("\xc0\xaf", "\"\\ufffd\\ufffd\"");                       // overlong
    expect_text("\xe0\x80\xaf", "\"\\ufffd\\ufffd\\ufffd\"");            // overlong
    expect_text("\xed\xa0\x80", "\"\\ufffd\\ufffd\\ufffd\"");            // a surrogate
    expect_text("\xf4\x90\x80\x80", "\"\\ufffd\\ufffd\\ufffd\\ufffd\""); // beyond Unicode
}

TEST(json_has_null_for_what_is_not_known) {
    expect_text(NULL, "null");
    expect_text("", "null");
    expect_number(NAN, "null");
    expect_number(-INFINITY, "null");
}

TEST(json_nests_with_commas_only_between_members) {
    struct gpui_json json = start();
    gpui_json_open(&json, NULL, '{');
    gpui_json_open(&json, "none", '[');
    gpui_json_close(&json, ']');
    gpui_json_open(&json, "some", '[');
    gpui_json_count(&json, NULL, UINT64_MAX);
    gpui_json_flag(&json, NULL, false);
    gpui_json_close(&json, ']');
    gpui_json_seconds(&json, "seconds", 2050001);
    gpui_json_close(&json, '}');
    expect(&json, "{\n"
                  "  \"none\": [],\n"
                  "  \"some\": [\n"
                  "    18446744073709551615,\n"
                  "    false\n"
                  "  ],\n"
                  "  \"seconds\": 0.002050001\n"
                  "}\n");
}
