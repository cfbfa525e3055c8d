#include "tools/cli/doctor_checks.h"

#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "common/system/cupti_versions.h"
#include "common/system/devices.h"
#include "common/system/dynamic.h"
#include "common/system/proc.h"
#include "common/system/survey.h"
#include "tools/analysis/causes/findings.h"
#include "tools/cli/self_test.h"
#include "tools/output/results.h"

enum {
    NO_DEVICE = 100,
    DRIVER_MISMATCH = 803,
};

GPUI_PRINTF(4, 5)
static void add(gpui_checks *checks, const char *name, const char *remedy, const char *format,
                ...) {
    va_list arguments;
    va_start(arguments, format);
    *GPUI_APPEND(*checks) = (struct gpui_check){name, gpui_format_list(format, arguments), remedy};
    va_end(arguments);
}

static const char *remedy_for_start(int result) {
    if (result == NO_DEVICE && getenv("CUDA_VISIBLE_DEVICES")) {
        return "CUDA_VISIBLE_DEVICES may hide every GPU: name one that is there and yours to use. "
               "If a scheduler set it, ask the scheduler for a GPU.";
    }
    return result == DRIVER_MISMATCH
               ? "The driver's library and its kernel module differ, as after an update. An "
                 "administrator can reboot once the running jobs have ended, or install them again."
               : "See whether `nvidia-smi` works. A container needs `--gpus all`, and a batch job "
                 "a GPU "
                 "from its scheduler.";
}

// Returns the driver, if it started.
static void *check_driver(gpui_checks *checks) {
    void *driver = gpui_open_library("libcuda.so.1", false);
    int (*start)(unsigned flags) = NULL;
    int (*get_version)(int *version) = NULL;
    if (!GPUI_BIND(start, driver, "cuInit") ||
        !GPUI_BIND(get_version, driver, "cuDriverGetVersion")) {
        add(checks, "driver",
            "Install NVIDIA's driver, or give the container a GPU with `--gpus all`. Reading "
            "traces "
            "needs none.",
            "libcuda.so.1 was not found.");
        return NULL;
    }
    int result = start(0);
    if (result) {
        add(checks, "driver", remedy_for_start(result), "cuInit failed with %s.",
            gpui_result_phrase((uint64_t)result, gpui_result_name((uint64_t)result)).text);
        return NULL;
    }
    int version = 0;
    get_version(&version);
    int count = gpui_cuda_device_count(driver);
    add(checks, "driver", NULL, "CUDA %d.%d, with %d GPU%s.", version / 1000, version % 1000 / 10,
        count, count == 1 ? "" : "s");
    return driver;
}

static void check_stacks(gpui_checks *checks, const char *unwinder) {
    bool works = strcmp(unwinder, "libunwind") == 0;
    add(checks, "stacks", works ? NULL : "Install libunwind (libunwind8 on Debian and Ubuntu).",
        "Taken with %s.", unwinder);
}

static void check_cupti(gpui_checks *checks, const struct gpui_process *trace) {
    const struct gpui_header *header = &trace->header;
    if (header->light_reason[0]) {
        add(checks, "cupti",
            "Install CUDA's CUPTI, or set GPUI_CUPTI to a libcupti.so; a program that brings its "
            "own, as PyTorch does, needs neither. Without it, most jobs have no GPU times.",
            "%s.", header->light_reason);
    } else if (!gpui_process_count(trace, GPUI_WORK_MASK)) {
        add(checks, "cupti",
            "Use the CUPTI that matches the driver's CUDA, through GPUI_CUPTI. On a Jetson or a "
            "virtual "
            "GPU, profiling may need root, or to be enabled.",
            "Version %u started, but timed nothing.", header->cupti_version);
    } else {
        add(checks, "cupti", NULL, "Version %u timed a copy.%s", header->cupti_version,
            gpui_cupti_can_finalise(header->cupti_version) ? "" : " Only --level full uses it.");
    }
}

static void check_recording(gpui_checks *checks, bool has_driver) {
    struct gpui_self_test self_test = gpui_run_self_test(has_driver);
    if (self_test.problem) {
        add(checks, "library", self_test.remedy, "%s", self_test.problem);
    } else {
        add(checks, "library", NULL, has_driver ? "It recorded a trial run." : "It loads.");
    }
    if (self_test.trace) {
        check_cupti(checks, self_test.trace);
        check_stacks(checks, self_test.trace->header.unwinder);
    } else {
        add(checks, "cupti", "Mend the above first.", "It could not be tried.");
        bool found = gpui_open_library("libunwind.so.8", false) != NULL;
        check_stacks(checks, found ? "libunwind" : "libgcc (libunwind was not found)");
    }
    gpui_self_test_free(&self_test);
}

static void check_signals(gpui_checks *checks) {
    uint32_t missing = gpui_missing_signals("/proc/thread-self");
    char *lost = NULL;
    if (missing & GPUI_NO_SCHEDSTAT) {
        gpui_say(&lost, "/proc has no schedstat, so waiting for a core cannot be seen.");
    }
    if (missing & GPUI_NO_IO_COUNTS) {
        gpui_say(&lost, "/proc has no io, so it cannot be seen who uses a disk.");
    }
    if (missing & GPUI_NO_SYSCALLS) {
        gpui_say(&lost, "/proc has no syscall, so the reasons for sleep cannot be seen.");
    }
    const char *remedy = lost
                             ? "Use a kernel with CONFIG_SCHED_INFO and CONFIG_TASK_IO_ACCOUNTING, "
                               "outside a sandbox such as gVisor."
                             : NULL;
    if (!lost) {
        gpui_say(&lost, "Threads' states, waits and storage traffic can be read.");
    }
    if (syscall(SYS_move_pages, 0, 0, NULL, NULL, NULL, 0) != 0) {
        gpui_say(&lost, "It cannot be asked on which NUMA node a page lies.");
    }
    if (gpui_own_pid_namespace() != GPUI_ROOT_PID_NAMESPACE) {
        gpui_say(&lost, "Processes outside this container are hidden, unless `gpuinterpose record "
                        "--host` runs on the host.");
    }
    add(checks, "signals", remedy, "%s", lost);
    free(lost);
}

gpui_checks gpui_check_up(struct gpui_machine *machine) {
    gpui_checks checks = {0};
    void *driver = check_driver(&checks);
    check_recording(&checks, driver != NULL);
    check_signals(&checks);
    struct gpui_nvml nvml = {0};
    if (gpui_nvml_open(&nvml)) {
        gpui_survey_nvml(machine, &nvml);
    }
    if (machine->gpu_count) {
        add(&checks, "nvml", NULL, "It tells of the GPUs' links, clocks and processes.");
    } else {
        add(&checks, "nvml",
            "It comes with the driver; a container needs "
            "`NVIDIA_DRIVER_CAPABILITIES=compute,utility`.",
            "libnvidia-ml.so.1 is missing or shows no GPU, so links, clocks and untraced GPU "
            "processes "
            "cannot be seen.");
    }
    struct gpui_driver_view view = {0};
    gpui_ask_driver(&view, driver);
    gpui_survey_driver(machine, &view);
    gpui_survey_hwloc(machine);
    if (machine->sources & GPUI_FROM_HWLOC) {
        add(&checks, "hwloc", NULL, "It tells of sockets, NUMA nodes and the PCIe tree.");
    } else {
        add(&checks, "hwloc", "Install hwloc 2 (libhwloc15 on Debian and Ubuntu).",
            "libhwloc.so.15 is missing or failed, so only NVML tells where the GPUs are.");
    }
    return checks;
}

void gpui_checks_free(gpui_checks *checks) {
    for (size_t i = 0; i < checks->count; i++) {
        free(checks->items[i].detail);
    }
    free(checks->items);
}
