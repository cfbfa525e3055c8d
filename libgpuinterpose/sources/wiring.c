#include "libgpuinterpose/sources/wiring.h"

#include <stdlib.h>

#include "common/system/survey.h"
#include "libgpuinterpose/recorder/guest.h"
#include "libgpuinterpose/recorder/names.h"
#include "libgpuinterpose/sources/driver.h"

static struct gpui_driver_view view;

static void store(struct gpui_name name, struct gpui_bytes tail) {
    gpui_name_define(GPUI_NAME_MACHINE, name, tail.data, tail.size);
}

void gpui_record_wiring(const struct gpui_nvml *nvml) {
    struct gpui_machine *machine = calloc(1, sizeof *machine);
    if (!machine) {
        return;
    }
    if (nvml) {
        gpui_survey_nvml(machine, nvml);
    }
    gpui_survey_driver(machine, &view);
    if (gpui_can_load_second_libc()) {
        gpui_survey_hwloc(machine);
    }
    gpui_machine_pack(machine, store);
    free(machine);
}

void gpui_record_peer_access(void) {
    view = (struct gpui_driver_view){0};
    gpui_ask_driver(&view, gpui_driver_library());
    struct gpui_machine *machine =
        gpui_driver_has_several_devices() ? calloc(1, sizeof *machine) : NULL;
    if (machine) {
        gpui_survey_driver(machine, &view);
        gpui_machine_pack(machine, store);
    }
    free(machine);
}
