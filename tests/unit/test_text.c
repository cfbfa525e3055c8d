// Quantities and names fit a terminal, and cannot control it.
#include <stdio.h>
#include <string.h>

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

TEST(a_wide_character_takes_two_columns) {
    assert_phrase(gpui_fit("畳み込み", 8), "畳み込み");
    assert_phrase(gpui_fit("畳み込みの核心", 12), "畳み込...心");
    assert_phrase(gpui_pad("核", 4), "核  ");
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
    assert_phrase(gpui_fit((char[]){'\xe2', '\x80', '\xae', 0}, 40), "\\xe2\\x80\\xae");
}

static char *as_paragraph(const char *text) {
    char *printed = NULL;
    size_t size = 0;
    FILE *own = stdout;
    stdout = open_memstream(&printed, &size);
    gpui_print_paragraph("%s", text);
    fclose(stdout);
    stdout = own;
    return unit_defer(free, printed);
}

TEST(a_command_moves_whole_to_the_next_line) {
    char *text = unit_defer(free, gpui_format("%090d (`kill -STOP 12`).", 0));
    assert_string_equal(as_paragraph(text) + 90, "\n(`kill -STOP 12`).\n");
}

TEST(a_command_wider_than_a_line_goes_on_as_a_shell_takes_it) {
    char *text = unit_defer(free, gpui_format("`taskset -cp %090d 12`", 0));
    assert_string_equal(as_paragraph(text) + GPUI_COLUMNS - 1, "\\\n0000 12`\n");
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

TEST(a_long_function_loses_its_namespaces) {
    assert_phrase(
        gpui_fit_function("void at::native::reduce_kernel<512, Op<float> >(Op<float>)", 30),
        "reduce_kernel<512,Op<float>>");
}

TEST(a_generic_kernel_keeps_its_tile) {
    assert_phrase(gpui_fit_function("void Kernel<cutlass_sgemm_128x128_align4>(Params)", 30),
                  "Kernel<cutlass_sgemm_128x128..");
}

// Compilers write them so for enumerators and flags.
TEST(template_arguments_in_parentheses_keep_kernels_apart) {
    struct gpui_phrase first = gpui_fit_function("void pool<(Mode)0, float>(float*)", 60);
    struct gpui_phrase second = gpui_fit_function("void pool<(Mode)1, float>(float*)", 60);
    assert_string_not_equal(first.text, second.text);
}

TEST(a_generic_kernel_keeps_its_operation) {
    assert_phrase(gpui_fit_function(
                      "void at::native::vectorized_elementwise_kernel<4, at::native::BinaryFunctor<"
                      "float, float, float, at::native::binary_internal::MulFunctor<float> >, "
                      "std::array<char*, 3ul> >(int)",
                      47),
                  "vectorized_elementwise_kernel<4..MulFunctor..");
    assert_phrase(gpui_fit_function("void at::native::elementwise_kernel<128, at::native::direct_"
                                    "copy(at::Tensor&)::{lambda()#3}::operator()() const::{lambda("
                                    "float)#1}>(int)",
                                    47),
                  "elementwise_kernel<128,direct_copy>");
}

TEST(a_name_too_long_to_demangle_shows_its_words) {
    assert_phrase(
        gpui_fit_function("_ZN7cutlass6KernelINS_4conv12ImplicitGemmINS12_9GemmShapeILi64E"
                          "Li128EEEEEEEvNT_6ParamsE",
                          60),
        "cutlass,Kernel,ImplicitGemm,GemmShape,64,128,Params");
}

TEST(names_of_a_table_keep_what_tells_them_apart) {
    const char *names[] = {
        "sm90_xmma_wgrad_gemm_f16f16_nhwc_tilesize64x64x64_warpgroupsize1x1x1_segment_k_off_kernel",
        "sm90_xmma_wgrad_gemm_f16f16_nhwc_tilesize64x64x64_warpgroupsize1x1x1_segment_k_all_kernel",
    };
    struct gpui_phrase fitted[] = {gpui_fit_function(names[0], 40),
                                   gpui_fit_function(names[1], 40)};
    assert_string_equal(fitted[0].text, fitted[1].text);
    gpui_fit_functions(names, 2, 40, fitted);
    assert_string_equal(fitted[0].text, "sm90_xmma_wgrad..tilesize64x64x64..off..");
    assert_string_equal(fitted[1].text, "sm90_xmma_wgrad..tilesize64x64x64..all..");
}

TEST(any_name_fits_any_column) {
    static const char *const parts[] = {"<",  ">",    "(",   ")",  "::", "::{", "}",  " ",
                                        ",",  "_",    "_Z",  "Li", "9",  "a",   "核", "kernel",
                                        "S1", "\xff", "4x4", "Op", "\n", "99"};
    for (int round = 0; round < 2000; round++) {
        char text[2][400] = {""};
        for (uint64_t i = unit_random(120); i; i--) {
            size_t used = strlen(text[i % 2]);
            snprintf(text[i % 2] + used, sizeof text[0] - used, "%s",
                     parts[unit_random(GPUI_COUNT_OF(parts))]);
        }
        size_t columns = 6 + unit_random(GPUI_COLUMNS - 5);
        struct gpui_phrase fitted[2];
        gpui_fit_functions((const char *[]){text[0], text[1]}, 2, columns, fitted);
        assert_between(gpui_columns_of(fitted[0].text, strlen(fitted[0].text)), 0, columns);
    }
}
