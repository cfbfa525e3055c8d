// Quantities and names fit a terminal, and cannot control it.
#include "tests/unit/support/unit.h"
#include "tools/output/text.h"

// A phrase returned by value lasts only to the end of its expression.
#define assert_phrase(phrase, expected)                                                            \
    do {                                                                                           \
        struct gpui_phrase kept = (phrase);                                                        \
        assert_string_equal(kept.text, expected);                                                  \
    } while (0)

TEST(quantities_have_three_digits) {
    assert_phrase(gpui_time_phrase(0), "0 ns");
    assert_phrase(gpui_time_phrase(999.4), "999 ns");
    assert_phrase(gpui_time_phrase(999.6), "1.00 us");
    assert_phrase(gpui_time_phrase(9996), "10.0 us");
    assert_phrase(gpui_time_phrase(99960), "100 us");
    assert_phrase(gpui_time_phrase(-2.05e6), "-2.05 ms");
    assert_phrase(gpui_time_phrase(7200e9), "7200 s");
    assert_phrase(gpui_size_phrase(1.5e6), "1.50 MB");
}

TEST(long_text_is_cut_in_the_middle) {
    assert_phrase(gpui_fit("abcdefghijkl", 12), "abcdefghijkl");
    assert_phrase(gpui_fit("abcdefghijklm", 12), "abcdef...klm");
}

TEST(text_is_measured_and_cut_by_characters) {
    assert_phrase(gpui_fit("αβγδεζ", 6), "αβγδεζ");
    assert_phrase(gpui_fit("αβγδεζη", 6), "αβ...η");
}

TEST(the_widest_characters_fill_a_phrase_whole) {
    char text[4 * GPUI_COLUMNS + 1] = {0};
    for (size_t i = 0; i + 1 < sizeof text; i++) {
        text[i] = "\xf0\x90\x8d\x88"[i % 4];
    }
    assert_phrase(gpui_fit(text, GPUI_COLUMNS), text);
}

TEST(control_characters_and_invalid_bytes_are_escaped) {
    assert_phrase(gpui_fit("\x1b[2J\n\x7f\xff", 40), "\\x1b[2J\\x0a\\x7f\\xff");
    assert_phrase(gpui_fit("\xc2\x9b", 40), "\\xc2\\x9b"); // the one-character form of ESC [
}

TEST(a_function_loses_its_parameters) {
    assert_phrase(gpui_fit_function("void caffe::relu<float>(int, float const*)", 60),
                  "caffe::relu<float>");
    assert_phrase(gpui_fit_function("apply(void (*)(int), int)", 60), "apply");
    assert_phrase(gpui_fit_function("at::(anonymous namespace)::pool(int)", 60), "at::pool");
    assert_phrase(gpui_fit_function("(anonymous namespace)::pool(int)", 60), "pool");
}

TEST(plain_names_and_placeholders_are_kept) {
    assert_phrase(gpui_fit_function("ampere_sgemm_128x64_nn", 60), "ampere_sgemm_128x64_nn");
    assert_phrase(gpui_fit_function("(graphs)", 60), "(graphs)");
}

TEST(a_long_function_loses_its_template_arguments) {
    assert_phrase(
        gpui_fit_function("void at::native::reduce_kernel<512, Op<float> >(Op<float>)", 30),
        "at::native::reduce_kernel<>");
}

TEST(a_generic_kernel_keeps_the_start_of_its_arguments) {
    assert_phrase(gpui_fit_function("void Kernel<cutlass_sgemm_128x128_align4>(Params)", 30),
                  "Kernel<cutlass_sge...8_align4>");
}

// Compilers write them so for enumerators and flags.
TEST(template_arguments_in_parentheses_keep_kernels_apart) {
    struct gpui_phrase first = gpui_fit_function("void pool<(Mode)0, float>(float*)", 60);
    struct gpui_phrase second = gpui_fit_function("void pool<(Mode)1, float>(float*)", 60);
    assert_string_not_equal(first.text, second.text);
}
