/* The list of GPUs, their load and their clients. The recorder's job uses its first GPU. */
#include "library.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    HIGHEST_MHZ = 2000
};

static int indices[SIM_MAX_GPUS] = {0, 1, 2, 3, 4, 5, 6, 7};

int sim_answer(unsigned *out, unsigned value) {
    sim_sleep_until(sim_now_ns() + UINT64_C(1000) * sim_setting("SIM_NVML_CALL_US", 0));
    *out = value;
    return NVML_SUCCESS;
}

static int give_text(char *out, unsigned size, const char *text) {
    return (unsigned)snprintf(out, size, "%s", text) < size ? NVML_SUCCESS
                                                            : NVML_ERROR_INSUFFICIENT_SIZE;
}

/* An offset makes the pids another namespace's: of all calls, or of the one with that setting. */
static unsigned client_pids(const int *gpu, const char *offset_setting, uint32_t pids[2]) {
    uint32_t offset = sim_setting(offset_setting, sim_setting("SIM_NVML_PID_OFFSET", 0));
    uint32_t other = sim_setting("SIM_NVML_CLIENT", 0);
    const char *visible = getenv("CUDA_VISIBLE_DEVICES");
    unsigned count = 0;
    if (*gpu == (visible ? strtol(visible, NULL, 10) : 0)) {
        pids[count++] = sim_setting("GPUI_RECORDER_JOB", (uint32_t)getpid()) + offset;
    }
    if (*gpu == 0 && other) {
        pids[count++] = other + offset;
    }
    return count;
}

/* Drivers 535.43 to 535.86 added a member to the entries of version 3, and kept its name. */
enum {
    V2_ENTRY_BYTES = sizeof(struct gpui_nvml_client),
    V3_ENTRY_BYTES = V2_ENTRY_BYTES + sizeof(uint64_t),
};

static int list(const int *gpu, bool mps, unsigned *count, void *clients, size_t entry_bytes) {
    uint32_t pids[2];
    unsigned found = mps == (sim_setting("SIM_MPS", 0) != 0)
                         ? client_pids(gpu, "SIM_NVML_LIST_PID_OFFSET", pids)
                         : 0;
    if (found > *count) {
        return NVML_ERROR_INSUFFICIENT_SIZE;
    }
    for (unsigned i = 0; i < found; i++) {
        struct gpui_nvml_client *entry = (void *)((char *)clients + i * entry_bytes);
        memset(entry, 0, entry_bytes);
        entry->pid = pids[i];
    }
    return sim_answer(count, found);
}

/* It keeps a device open and loads the driver, as the real one does. */
EXPORT(nvmlInit_v2, void) {
    dlopen("libcuda.so.1", RTLD_LAZY);
    open("/dev/null", O_RDONLY | O_CLOEXEC);
    return (int)sim_setting("SIM_NVML_REFUSE", NVML_SUCCESS);
}

EXPORT(nvmlDeviceGetCount_v2, unsigned *count) {
    return sim_answer(count, (unsigned)sim_gpu_count());
}

EXPORT(nvmlDeviceGetHandleByIndex_v2, unsigned index, int **gpu) {
    *gpu = index < (unsigned)sim_gpu_count() ? &indices[index] : NULL;
    return *gpu ? NVML_SUCCESS : NVML_ERROR_INVALID_ARGUMENT;
}

EXPORT(nvmlDeviceGetUUID, const int *gpu, char *uuid, unsigned size) {
    char text[GPUI_NVML_UUID_BYTES] = "GPU";
    for (int i = 0; i < 16; i++) {
        size_t used = strlen(text);
        bool dash = i == 0 || (i >= 4 && i <= 10 && i % 2 == 0);
        snprintf(text + used, sizeof text - used, "%s%02x", dash ? "-" : "",
                 sim_uuid_byte(*gpu, i));
    }
    return give_text(uuid, size, text);
}

EXPORT(nvmlDeviceGetName, const int *gpu, char *name, unsigned size) {
    return gpu ? give_text(name, size, SIM_GPU_NAME) : NVML_ERROR_INVALID_ARGUMENT;
}

EXPORT(nvmlDeviceGetClockInfo, const int *gpu, int which, unsigned *mhz) {
    unsigned clock_mhz = *gpu ? HIGHEST_MHZ : sim_setting("SIM_NVML_MHZ", HIGHEST_MHZ);
    return which == GPUI_NVML_CLOCK_SM ? sim_answer(mhz, clock_mhz) : NVML_ERROR_INVALID_ARGUMENT;
}

EXPORT(nvmlDeviceGetMaxClockInfo, const int *gpu, int which, unsigned *mhz) {
    return gpu && which == GPUI_NVML_CLOCK_SM ? sim_answer(mhz, HIGHEST_MHZ)
                                              : NVML_ERROR_INVALID_ARGUMENT;
}

EXPORT(nvmlDeviceGetCurrentClocksEventReasons, const int *gpu, unsigned long long *reasons) {
    *reasons = *gpu ? 0 : sim_setting("SIM_NVML_REASONS", 0);
    return NVML_SUCCESS;
}

EXPORT(nvmlDeviceGetUtilizationRates, const int *gpu, struct gpui_nvml_load *load) {
    return sim_answer(&load->busy_percent, *gpu ? 0 : sim_setting("SIM_NVML_BUSY", 100));
}

EXPORT(nvmlDeviceGetComputeRunningProcesses_v2, const int *gpu, unsigned *count, void *clients) {
    return list(gpu, false, count, clients, V2_ENTRY_BYTES);
}

EXPORT(nvmlDeviceGetMPSComputeRunningProcesses_v2, const int *gpu, unsigned *count, void *clients) {
    return list(gpu, true, count, clients, V2_ENTRY_BYTES);
}

EXPORT(nvmlDeviceGetComputeRunningProcesses_v3, const int *gpu, unsigned *count, void *clients) {
    return list(gpu, false, count, clients, V3_ENTRY_BYTES);
}

EXPORT(nvmlDeviceGetMPSComputeRunningProcesses_v3, const int *gpu, unsigned *count, void *clients) {
    return list(gpu, true, count, clients, V3_ENTRY_BYTES);
}

EXPORT(nvmlDeviceGetProcessUtilization, const int *gpu, struct gpui_nvml_use *uses, unsigned *count,
       unsigned long long since_us) {
    uint32_t pids[2];
    unsigned found = client_pids(gpu, "SIM_NVML_USE_PID_OFFSET", pids);
    uint64_t wall_us = sim_clock_ns(CLOCK_REALTIME) / 1000;
    if (!found || wall_us <= since_us) {
        return GPUI_NVML_NOT_FOUND;
    }
    if (found > *count) {
        return NVML_ERROR_INSUFFICIENT_SIZE;
    }
    for (unsigned i = 0; i < found; i++) {
        uses[i] =
            (struct gpui_nvml_use){.pid = pids[i], .wall_us = wall_us, .busy_percent = 100 / found};
    }
    return sim_answer(count, found);
}
