/* The simulated machine, as the settings give it to the driver and to NVML. GPUs are physical. */
#ifndef SIM_MACHINE_H
#define SIM_MACHINE_H

#include <stdbool.h>

enum {
    SIM_MAX_GPUS = 8,
    SIM_MAX_NVLINKS = 18,
    SIM_FIRST_PCI_BUS = 0x10, /* each GPU has a bus of its own */
    SIM_NO_LINK = -1,
    SIM_NVSWITCH = -2
};

#define SIM_GPU_NAME "Simulated GPU"

int sim_gpu_count(void);
unsigned char sim_uuid_byte(int gpu, int index);

/* The GPU's entry in a list of numbers, of which the last serves the remaining GPUs. */
unsigned sim_gpu_setting(const char *name, int gpu, unsigned fallback);
bool sim_setting_lists(const char *name, int gpu);

bool sim_core_is_near(int gpu, int core);
bool sim_are_peers(int gpu, int other);
int sim_nvlink_end(int gpu, unsigned link); /* a GPU, SIM_NVSWITCH or SIM_NO_LINK */
unsigned sim_nvlinks_between(int gpu, int other);

#endif
