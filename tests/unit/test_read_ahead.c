// Items come whole and in order from this thread or another, and a reader may leave early.
#include "tests/unit/support/unit.h"
#include "tools/trace/read_ahead.h"
#include "tools/trace/workers.h"

struct item {
    uint64_t number;
    char filling[1000];
    uint64_t square;
};

struct source {
    uint64_t made;
    uint64_t all;
};

static size_t produce(void *context, void *batch, size_t room) {
    struct source *source = context;
    struct item *items = batch;
    size_t count = 0;
    for (; count < room && source->made < source->all; count++, source->made++) {
        items[count].number = source->made;
        items[count].square = source->made * source->made;
    }
    return count;
}

static void expect_items(uint64_t count, bool may_take_core) {
    struct source source = {.all = count};
    struct gpui_read_ahead ahead =
        gpui_read_ahead_start(produce, &source, sizeof(struct item), may_take_core);
    const struct item *latest[GPUI_LEAST_BATCH_ITEMS] = {0};
    for (uint64_t number = 0; number < count; number++) {
        const struct item *item = gpui_read_ahead_next(&ahead, sizeof *item);
        assert_int_equal(item->number, number);
        assert_int_equal(item->square, number * number);
        const struct item **earlier = &latest[number % GPUI_LEAST_BATCH_ITEMS];
        assert_true(!*earlier || (*earlier)->number == number - GPUI_LEAST_BATCH_ITEMS);
        *earlier = item;
    }
    for (int again = 0; again < 2; again++) {
        assert_null(gpui_read_ahead_next(&ahead, sizeof(struct item)));
    }
    gpui_read_ahead_stop(&ahead);
}

TEST(reading_ahead_gives_every_item_in_order_and_keeps_the_latest) {
    const uint64_t per_batch = (1 << 19) / sizeof(struct item);
    const uint64_t counts[] = {0, 1, per_batch, per_batch + 1, 5 * per_batch, 30 * per_batch + 7};
    for (size_t i = 0; i < GPUI_COUNT_OF(counts); i++) {
        expect_items(counts[i], false);
        expect_items(counts[i], true);
    }
}

TEST(an_endless_producer_stays_close_and_gives_its_core_back) {
    size_t spare = gpui_count_spare_cores();
    struct source source = {.all = UINT64_MAX};
    struct gpui_read_ahead ahead =
        gpui_read_ahead_start(produce, &source, sizeof(struct item), true);
    assert_non_null(gpui_read_ahead_next(&ahead, sizeof(struct item)));
    assert_int_equal(gpui_count_spare_cores(), gpui_between(1, spare));
    gpui_read_ahead_stop(&ahead);
    assert_true(source.made * sizeof(struct item) <= 2 << 20);
    assert_int_equal(gpui_count_spare_cores(), spare);
}
