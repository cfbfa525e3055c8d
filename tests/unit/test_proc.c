// What /proc says is read rightly, whatever a process calls itself.
#include <stdio.h>
#include <string.h>

#include "common/system/cores.h"
#include "common/system/owner.h"
#include "common/system/proc.h"
#include "tests/unit/support/unit.h"

// Fields 3 to 41 of proc_pid_stat(5), each number being its field's.
#define AFTER_NAME                                                                                 \
    " D 4 5 6 7 -8 9 10 11 12 13 14 15 16 17 18 -19 20 21 22000000000000 23 24 25 26 27 28 29 30 " \
    "31 32 33 34 35 36 37 38 39 40 41\n"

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
    assert_int_equal(gpui_read_small_file(unit_file("file", "abcdef"), buffer, sizeof buffer), 3);
    assert_string_equal(buffer, "abc");
    assert_int_equal(gpui_read_small_file(unit_path("missing"), buffer, sizeof buffer), 0);
    assert_string_equal(buffer, "");
}

TEST(stat_gives_family_faults_and_memory) {
    struct gpui_proc_stat stat = {0};
    assert_true(gpui_parse_stat("1 (a)" AFTER_NAME, &stat));
    assert_int_equal(stat.parent_pid, 4);
    assert_int_equal(stat.major_faults, 12);
    assert_int_equal(stat.system_ticks, 15);
    assert_int_equal(stat.reaped_ticks, 16 + 17);
    assert_int_equal(stat.threads, 20);
    assert_int_equal(stat.resident_pages, 24);
    assert_false(stat.forked || stat.kernel_thread);
}

TEST(io_tells_what_was_asked_for_from_what_reached_storage) {
    struct gpui_proc_io io;
    assert_true(gpui_parse_io("rchar: 1\nwchar: 2\nsyscr: 3\nsyscw: 4\nread_bytes: 5000000000\n"
                              "write_bytes: 6\ncancelled_write_bytes: 7\n",
                              &io));
    assert_int_equal(io.asked, 1);
    assert_int_equal(io.read, 5000000000);
    assert_int_equal(io.written, 6);
    assert_false(gpui_parse_io("", &io));
    assert_false(gpui_parse_io("rchar: 1\nwchar: 2\n", &io));
}

TEST(a_whole_file_may_be_long_or_missing) {
    char *text = unit_defer(free, gpui_format("%0100000d\n", 1));
    assert_string_equal(unit_defer(free, gpui_read_whole_file(unit_file("file", text))), text);
    assert_null(gpui_read_whole_file(unit_path("missing")));
}

TEST(an_unknown_user_goes_by_its_number) {
    char user[32];
    gpui_read_user(3999999999, user, sizeof user);
    assert_string_equal(user, "3999999999");
}

static void expect_cores(const char *list, size_t size, const char *written) {
    char buffer[GPUI_CORE_LIST_BYTES];
    cpu_set_t cores = gpui_parse_cores(list);
    gpui_format_cores(&cores, buffer, size);
    assert_string_equal(buffer, written);
}

TEST(core_lists_are_read_and_written) {
    expect_cores("0-3,8\n", GPUI_CORE_LIST_BYTES, "0-3,8");
    expect_cores("5,1,2,3", GPUI_CORE_LIST_BYTES, "1-3,5");
    expect_cores("", GPUI_CORE_LIST_BYTES, "");
    expect_cores("1,x,2", GPUI_CORE_LIST_BYTES, "1");
    expect_cores("3-1,7", GPUI_CORE_LIST_BYTES, "7");
    expect_cores("1020-99999999999999999999", GPUI_CORE_LIST_BYTES, "1020-1023");
}

TEST(a_long_core_list_ends_after_a_whole_range) {
    expect_cores("0-3,10-12", sizeof "0-3,10-12", "0-3,10-12");
    expect_cores("0-3,10-12", sizeof "0-3,10-1", "0-3");
}
