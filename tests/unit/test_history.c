// The history keeps the busiest neighbours, however long its epochs.
#include "common/format/history.h"
#include "tests/unit/support/unit.h"

#define SAMPLE_NS (100 * GPUI_MS)

static void sample(struct gpui_history *history, uint64_t pid, uint64_t time_ns,
                   uint64_t on_core_ns) {
    union gpui_fields fields = {
        .process = {.span = {time_ns, SAMPLE_NS}, .pid = pid, .on_core_ns = on_core_ns}};
    gpui_history_add(history, GPUI_HOST_PROCESS, &fields);
}

TEST(a_late_hog_overtakes_daemons_in_a_long_epoch) {
    struct gpui_history *history = gpui_allocate(1, sizeof *history);
    gpui_history_start(history, 0, 1);
    history->epoch_ns = 1000 * GPUI_SECOND;
    for (uint64_t time_ns = 0; time_ns < 2 * history->epoch_ns; time_ns += SAMPLE_NS) {
        for (uint64_t daemon = 10; daemon < 30; daemon++) {
            sample(history, daemon, time_ns, SAMPLE_NS / 20);
        }
        if (time_ns % history->epoch_ns >= 600 * GPUI_SECOND) {
            sample(history, 99, time_ns, SAMPLE_NS);
        }
    }
    for (size_t epoch = 0; epoch < 2; epoch++) {
        uint64_t hog_ns = 0;
        for (size_t i = 0; i < GPUI_EPOCH_NEIGHBOURS; i++) {
            const struct gpui_epoch_neighbour *neighbour = &history->epochs[epoch].neighbours[i];
            hog_ns += neighbour->pid == 99 ? neighbour->on_core_ns : 0;
        }
        assert_int_equal(hog_ns, 400 * GPUI_SECOND);
    }
    free(history);
}
