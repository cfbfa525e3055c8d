#include "libgpuinterpose/sources/wiring.h"

#include <gnu/libc-version.h>
#include <stdlib.h>
#include <string.h>

#include "common/system/survey.h"
#include "libgpuinterpose/recorder/guest.h"
#include "libgpuinterpose/recorder/names.h"
#include "libgpuinterpose/sources/driver.h"

static void store(struct gpui_name name, struct gpui_bytes tail) {
    gpui_name_define(GPUI_NAME_MACHINE, name, tail.data, tail.size);
}

// hwloc opens hundreds of files, and complains on stderr of odd firmware.
static void *survey_apart(void *machine) {
    gpui_inside = true;
    gpui_private_descriptors = gpui_leave_program_descriptors();
    gpui_survey_hwloc(machine);
    return NULL;
}

void gpui_record_wiring(const struct gpui_nvml *nvml) {
    struct gpui_machine *machine = calloc(1, sizeof *machine);
    if (!machine) {
        return;
    }
    if (nvml) {
        gpui_survey_nvml(machine, nvml);
    }
    gpui_survey_driver(machine, gpui_driver_library());
    pthread_t thread;
    // A second libpthread would replace the signal handlers of the first, which setuid relies on.
    if (strverscmp(gnu_get_libc_version(), "2.34") >= 0 &&
        pthread_create(&thread, NULL, survey_apart, machine) == 0) {
        pthread_join(thread, NULL);
    }
    gpui_machine_pack(machine, store);
    free(machine);
}

void gpui_record_peer_access(void) {
    struct gpui_machine *machine =
        gpui_driver_has_several_devices() ? calloc(1, sizeof *machine) : NULL;
    if (machine) {
        gpui_survey_driver(machine, gpui_driver_library());
        gpui_machine_pack(machine, store);
    }
    free(machine);
}
