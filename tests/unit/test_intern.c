// Distinct byte strings get the numbers 1, 2, 3, and keep them.
#include "common/system/intern.h"
#include "tests/unit/support/unit.h"

TEST(keys_are_numbered_once_in_order) {
    struct gpui_intern table = {0};
    assert_int_equal(gpui_intern_find(&table, "b", 1), 0);
    assert_int_equal(gpui_intern_add(&table, "b", 1), 1);
    assert_int_equal(gpui_intern_add(&table, "a", 1), 2);
    assert_int_equal(gpui_intern_add(&table, "b", 1), 1);
    assert_int_equal(gpui_intern_find(&table, "c", 1), 0);
    assert_int_equal(table.count, 2);
    gpui_intern_free(&table);
}

TEST(keys_are_bytes_with_a_length) {
    struct gpui_intern table = {0};
    for (size_t size = 0; size <= 20; size++) {
        assert_int_equal(gpui_intern_add(&table, (char[20]){0}, size), size + 1);
    }
    gpui_intern_free(&table);
}

TEST(keys_are_copied_and_terminated) {
    struct gpui_intern table = {0};
    char key[] = "kernel";
    gpui_intern_add(&table, key, 4);
    key[0] = 'x';
    assert_string_equal(table.entries[0].key, "kern");
    assert_int_equal(gpui_intern_find(&table, "kern", 4), 1);
    gpui_intern_free(&table);
}

TEST(ids_and_values_survive_growth) {
    struct gpui_intern table = {0};
    for (uint64_t key = 1; key <= 20000; key++) {
        assert_int_equal(gpui_intern_add(&table, &key, sizeof key), key);
        assert_int_equal(table.entries[key - 1].value, 0);
        table.entries[key - 1].value = ~key;
    }
    for (uint64_t key = 1; key <= 20000; key++) {
        assert_int_equal(gpui_intern_find(&table, &key, sizeof key), key);
        assert_int_equal(table.entries[key - 1].value, ~key);
    }
    gpui_intern_free(&table);
}
