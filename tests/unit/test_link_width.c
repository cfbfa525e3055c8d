// A link that narrows while it idles is not taken for a narrow slot.
#include <stdio.h>

#include "common/system/survey.h"
#include "tests/unit/support/unit.h"

static unsigned present_generation;

#define GETTER(name, answer)                                                                       \
    static int name(void *gpu, unsigned *value) {                                                  \
        (void)gpu;                                                                                 \
        *value = answer;                                                                           \
        return GPUI_NVML_SUCCESS;                                                                  \
    }

GETTER(generation, present_generation)
GETTER(highest_generation, 4)
GETTER(width, 8)
GETTER(highest_width, 16)

static int count_gpus(unsigned *count) {
    *count = 1;
    return GPUI_NVML_SUCCESS;
}

static int find_gpu(unsigned index, void **gpu) {
    (void)index;
    *gpu = &present_generation;
    return GPUI_NVML_SUCCESS;
}

static int name_gpu(void *gpu, char *uuid, unsigned size) {
    (void)gpu;
    snprintf(uuid, size, "GPU-ab");
    return GPUI_NVML_SUCCESS;
}

static uint64_t width_at(unsigned link_generation) {
    const struct gpui_nvml nvml = {.count = count_gpus,
                                   .handle = find_gpu,
                                   .uuid = name_gpu,
                                   .link_generation = generation,
                                   .highest_link_generation = highest_generation,
                                   .link_width = width,
                                   .highest_link_width = highest_width};
    struct gpui_machine *machine = unit_defer(free, gpui_allocate(1, sizeof *machine));
    present_generation = link_generation;
    gpui_survey_nvml(machine, &nvml);
    return machine->gpus[0].link_width;
}

TEST(a_link_is_narrow_only_if_it_is_so_at_full_speed) {
    assert_int_equal(width_at(1), 16);
    assert_int_equal(width_at(4), 8);
}
