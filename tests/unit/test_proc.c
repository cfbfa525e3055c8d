// What /proc says is read rightly, whatever a process calls itself.
#include <stdio.h>
#include <string.h>

#include "common/system/proc.h"
#include "tests/unit/support/unit.h"

// Fields 3 to 41 of proc_pid_stat(5), each number being its field's.
#define AFTER_NAME                                                                                 \
    " D 4 5 6 7 -8 9 10 11 12 13 14 15 16 17 18 -19 20 21 22000000000000 23 24 25 26 27 28 29 30 " \
    "31 32 33 34 35 36 37 38 39 40 41\n"

static const char *file_with(const char *text) {
    const char *path = unit_path("file");
    FILE *file = fopen(path, "w");
    assert_non_null(file);
    if (file) {
        fputs(text, file);
        assert_int_equal(fclose(file), 0);
    }
    return path;
}

TEST(stat_is_parsed_whatever_the_name) {
    const char *names[] = {"python", "pt main thread", "a) R 1 (b", "((x))", ")", "a\nb", ""};
    for (size_t i = 0; i < GPUI_COUNT_OF(names); i++) {
        char text[256];
        snprintf(text, sizeof text, "1 (%s)" AFTER_NAME, names[i]);
        struct gpui_proc_stat stat = {0};
        assert_true(gpui_parse_stat(text, &stat));
        assert_string_equal(stat.name, names[i]);
        assert_int_equal(stat.state, 'D');
        assert_int_equal(stat.start_ticks, 22000000000000);
        assert_int_equal(stat.core, 39);
    }
}

TEST(a_long_name_in_stat_is_cut) {
    char text[512];
    snprintf(text, sizeof text, "1 (%0200d)" AFTER_NAME, 0);
    struct gpui_proc_stat stat = {0};
    assert_true(gpui_parse_stat(text, &stat));
    assert_int_equal(strlen(stat.name), sizeof stat.name - 1);
    assert_int_equal(stat.core, 39);
}

TEST(malformed_stat_is_refused) {
    const char *texts[] = {"", "1 python R", "1 (python", "1 )python( R", "1 (a)", "1 (a) R 4 5"};
    for (size_t i = 0; i < GPUI_COUNT_OF(texts); i++) {
        struct gpui_proc_stat stat;
        assert_false(gpui_parse_stat(texts[i], &stat));
    }
}

TEST(the_kernels_own_stat_is_read) {
    struct gpui_proc_stat stat = {0};
    assert_true(gpui_read_stat("/proc/self/stat", &stat));
    assert_string_equal(stat.name, "unit-tests");
    assert_false(gpui_read_stat(unit_path("missing"), &stat));
}

TEST(schedstat_gives_its_two_totals) {
    uint64_t on_core_ns = 0;
    uint64_t runnable_ns = 0;
    assert_true(gpui_parse_schedstat("9000000000 12 3\n", &on_core_ns, &runnable_ns));
    assert_int_equal(on_core_ns, 9000000000);
    assert_int_equal(runnable_ns, 12);
}

TEST(absent_schedstat_is_not_read_as_zero) {
    uint64_t ignored_ns = 0;
    assert_false(gpui_parse_schedstat("", &ignored_ns, &ignored_ns));
    assert_false(gpui_parse_schedstat("0 0 0\n", &(uint64_t){0}, &ignored_ns));
    assert_true(gpui_parse_schedstat("0 0 1\n", &(uint64_t){0}, &ignored_ns));
}

TEST(a_small_file_is_cut_to_the_buffer) {
    char buffer[4];
    assert_int_equal(gpui_read_small_file(file_with("abcdef"), buffer, sizeof buffer), 3);
    assert_string_equal(buffer, "abc");
    assert_int_equal(gpui_read_small_file(unit_path("missing"), buffer, sizeof buffer), 0);
    assert_string_equal(buffer, "");
}
