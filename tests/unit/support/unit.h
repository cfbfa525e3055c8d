// What every unit test needs: cmocka, a way to declare a case, and a folder of its own.
#ifndef GPUI_UNIT_UNIT_H
#define GPUI_UNIT_UNIT_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "common/system/clock.h"
#include "tools/trace/support.h"

// Defines a case and lists it, so that none can be forgotten. Names are unique across files.
#define TEST(name)                                                                                 \
    void test_##name(void **state);                                                                \
    __attribute__((constructor)) static void list_##name(void) {                                   \
        unit_add_case(__FILE__, #name, test_##name);                                               \
    }                                                                                              \
    void test_##name(__attribute__((unused)) void **state)

// Unlike cmocka's own, these print the expression and its value.
#define assert_between(value, low, high)                                                           \
    unit_check_range((double)(value), (double)(low), (double)(high), #value, __FILE__, __LINE__)
#define assert_near(value, truth, share)                                                           \
    assert_between(value, (double)(truth) * (1 - (share)), (double)(truth) * (1 + (share)))

void unit_add_case(const char *file, const char *name, CMUnitTestFunction function);
void unit_check_range(double value, double low, double high, const char *expression,
                      const char *file, int line);

// Calls `release` when the case ends, the last one deferred first. Returns `object`.
void *unit_defer(void (*release)(void *), void *object) __attribute__((returns_nonnull));

// A path in the case's folder. It and the folder last until the case ends.
char *unit_path(const char *name);

// Writes a file there, and the folders above it. Returns its path.
char *unit_file(const char *name, const char *text);

// The same numbers in every run, from 0 to limit - 1.
uint64_t unit_random(uint64_t limit);

#endif
