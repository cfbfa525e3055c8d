/* NVML for the two simulated GPUs. The caller is a client of GPU 0, and the rest is set by:
 *   SIM_NVML_REFUSE      the error with which it fails to start
 *   SIM_NVML_CLIENT      the pid of another process, which keeps GPU 0 half busy
 *   SIM_NVML_PID_OFFSET  added to each pid, as by a driver that gives a container the host's
 *   SIM_NVML_MHZ, SIM_NVML_REASONS  the clock, and why it is low
 *   SIM_NVML_CALL_US     how long a call holds the library's lock
 *   SIM_MPS              the clients are those of an MPS server */
#include "../cuda_api.h"
#include "../system.h"

#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <unistd.h>

#include "common/system/nvml_abi.h"

enum {
    GPUS = 2,
    HIGHEST_MHZ = 2000,
    INVALID_ARGUMENT = 2,
    INSUFFICIENT_SIZE = 7,
};

#define EXPORT(name, ...)                                                                          \
    SIM_EXPORT int name(__VA_ARGS__);                                                              \
    int name(__VA_ARGS__)

static unsigned indices[GPUS] = {0, 1}; /* a handle points to one */

/* As in the real one, nothing frees the lock in a child that was forked during a call. */
static int answer(unsigned *out, unsigned value) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&lock);
    sim_sleep_until(sim_now_ns() + UINT64_C(1000) * sim_setting("SIM_NVML_CALL_US", 0));
    pthread_mutex_unlock(&lock);
    *out = value;
    return GPUI_NVML_SUCCESS;
}

static unsigned client_pids(const unsigned *gpu, uint32_t pids[2]) {
    uint32_t offset = sim_setting("SIM_NVML_PID_OFFSET", 0);
    uint32_t other = sim_setting("SIM_NVML_CLIENT", 0);
    pids[0] = (uint32_t)getpid() + offset;
    pids[1] = other + offset;
    return *gpu == 0 ? 1U + (other != 0) : 0;
}

static int list(const unsigned *gpu, bool mps, unsigned *count, struct gpui_nvml_client *clients) {
    uint32_t pids[2];
    unsigned found = mps == (sim_setting("SIM_MPS", 0) != 0) ? client_pids(gpu, pids) : 0;
    if (found > *count) {
        return INSUFFICIENT_SIZE;
    }
    for (unsigned i = 0; i < found; i++) {
        clients[i] = (struct gpui_nvml_client){.pid = pids[i]};
    }
    return answer(count, found);
}

EXPORT(nvmlInit_v2, void) {
    return (int)sim_setting("SIM_NVML_REFUSE", GPUI_NVML_SUCCESS);
}

EXPORT(nvmlDeviceGetCount_v2, unsigned *count) {
    return answer(count, GPUS);
}

EXPORT(nvmlDeviceGetHandleByIndex_v2, unsigned index, unsigned **gpu) {
    *gpu = index < GPUS ? &indices[index] : NULL;
    return *gpu ? GPUI_NVML_SUCCESS : INVALID_ARGUMENT;
}

EXPORT(nvmlDeviceGetUUID, const unsigned *gpu, char *uuid, unsigned size) {
    snprintf(uuid, size, "%s",
             *gpu ? "GPU-b0b1b2b3-b4b5-b6b7-b8b9-babbbcbdbebf"
                  : "GPU-a0a1a2a3-a4a5-a6a7-a8a9-aaabacadaeaf");
    return GPUI_NVML_SUCCESS;
}

EXPORT(nvmlDeviceGetPciInfo_v3, const unsigned *gpu, struct gpui_nvml_pci *pci) {
    *pci = (struct gpui_nvml_pci){.bus = SIM_FIRST_PCI_BUS + *gpu};
    return GPUI_NVML_SUCCESS;
}

EXPORT(nvmlDeviceGetClockInfo, const unsigned *gpu, int which, unsigned *mhz) {
    unsigned clock_mhz = *gpu ? HIGHEST_MHZ : sim_setting("SIM_NVML_MHZ", HIGHEST_MHZ);
    return which == GPUI_NVML_CLOCK_SM ? answer(mhz, clock_mhz) : INVALID_ARGUMENT;
}

EXPORT(nvmlDeviceGetMaxClockInfo, const unsigned *gpu, int which, unsigned *mhz) {
    return gpu && which == GPUI_NVML_CLOCK_SM ? answer(mhz, HIGHEST_MHZ) : INVALID_ARGUMENT;
}

EXPORT(nvmlDeviceGetCurrentClocksEventReasons, const unsigned *gpu, unsigned long long *reasons) {
    *reasons = *gpu ? 0 : sim_setting("SIM_NVML_REASONS", 0);
    return GPUI_NVML_SUCCESS;
}

EXPORT(nvmlDeviceGetUtilizationRates, const unsigned *gpu, struct gpui_nvml_load *load) {
    return answer(&load->busy_percent, *gpu ? 0 : 100);
}

EXPORT(nvmlDeviceGetComputeRunningProcesses_v3, const unsigned *gpu, unsigned *count,
       struct gpui_nvml_client *clients) {
    return list(gpu, false, count, clients);
}

EXPORT(nvmlDeviceGetMPSComputeRunningProcesses_v3, const unsigned *gpu, unsigned *count,
       struct gpui_nvml_client *clients) {
    return list(gpu, true, count, clients);
}

EXPORT(nvmlDeviceGetProcessUtilization, const unsigned *gpu, struct gpui_nvml_use *uses,
       unsigned *count, unsigned long long since_us) {
    uint32_t pids[2];
    unsigned found = client_pids(gpu, pids);
    uint64_t wall_us = sim_clock_ns(CLOCK_REALTIME) / 1000;
    if (!found || wall_us <= since_us) {
        return GPUI_NVML_NOT_FOUND;
    }
    if (found > *count) {
        return INSUFFICIENT_SIZE;
    }
    for (unsigned i = 0; i < found; i++) {
        uses[i] =
            (struct gpui_nvml_use){.pid = pids[i], .wall_us = wall_us, .busy_percent = 100 / found};
    }
    return answer(count, found);
}
