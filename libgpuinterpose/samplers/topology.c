#include "libgpuinterpose/samplers/topology.h"

#include <stdlib.h>

#include "common/system/survey.h"
#include "libgpuinterpose/buffers/names.h"
#include "libgpuinterpose/buffers/shared.h"

static void store(struct gpui_name name, struct gpui_bytes tail) {
    gpui_name_define(GPUI_NAME_MACHINE, name, tail.data, tail.size);
}

void gpui_record_topology(const struct gpui_nvml *nvml) {
    struct gpui_machine *machine = calloc(1, sizeof *machine);
    if (!machine) {
        return;
    }
    if (nvml) {
        gpui_survey_nvml(machine, nvml);
    }
    gpui_survey_driver(machine, &gpui_shared->driver_view);
    gpui_survey_hwloc(machine);
    gpui_machine_pack(machine, store);
    free(machine);
}

void gpui_record_peer_access(void) {
    struct gpui_machine *machine = calloc(1, sizeof *machine);
    if (!machine) {
        return;
    }
    gpui_survey_driver(machine, &gpui_shared->driver_view);
    if (machine->gpu_count > 1) {
        gpui_machine_pack(machine, store);
    }
    free(machine);
}
