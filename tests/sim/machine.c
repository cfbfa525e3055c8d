/* Reads the settings that describe the machine. */
#include "machine.h"
#include "system.h"

#include <string.h>
#include <unistd.h>

/* Takes "3" or "3-5", and a comma after it, from the front of a list. */
static bool take_range(const char **list, int *first, int *last) {
    if (**list < '0' || **list > '9') {
        return false;
    }
    char *end;
    *first = (int)strtol(*list, &end, 10);
    *last = *end == '-' ? (int)strtol(end + 1, &end, 10) : *first;
    *list = end + (*end == ',');
    return true;
}

static bool in_ranges(const char *list, int number) {
    for (int first, last; take_range(&list, &first, &last);) {
        if (first <= number && number <= last) {
            return true;
        }
    }
    return false;
}

/* The partner of a GPU in the next pair that has it, or SIM_NO_LINK. */
static int take_partner(const char **list, int gpu) {
    for (int a, b; take_range(list, &a, &b);) {
        if (a == gpu || b == gpu) {
            return a == gpu ? b : a;
        }
    }
    return SIM_NO_LINK;
}

int sim_gpu_count(void) {
    uint32_t count = sim_setting("SIM_GPUS", 2);
    return count < SIM_MAX_GPUS ? (int)count : SIM_MAX_GPUS;
}

/* GPU 0 has the bytes a0 a1 ... af, GPU 1 has b0 b1 ... bf, and GPU 6 wraps to 00 01 ... 0f. */
unsigned char sim_uuid_byte(int gpu, int index) {
    return (unsigned char)(0xa0 + 16 * gpu + index);
}

unsigned sim_gpu_setting(const char *name, int gpu, unsigned fallback) {
    const char *list = sim_text(name);
    for (int i = 0, value, unused; i <= gpu && take_range(&list, &value, &unused); i++) {
        fallback = (unsigned)value;
    }
    return fallback;
}

bool sim_setting_lists(const char *name, int gpu) {
    return in_ranges(sim_text(name), gpu);
}

bool sim_core_is_near(int gpu, int core) {
    const char *list = sim_text("SIM_GPU_CORES");
    for (const char *slash; gpu > 0 && (slash = strchr(list, '/')); gpu--) {
        list = slash + 1;
    }
    return *list ? in_ranges(list, core) : core < sysconf(_SC_NPROCESSORS_CONF);
}

bool sim_are_peers(int gpu, int other) {
    const char *list = sim_text("SIM_PEERS");
    bool peers = !*list || strcmp(list, "all") == 0 || sim_nvlinks_between(gpu, other) > 0;
    for (int partner; !peers && (partner = take_partner(&list, gpu)) != SIM_NO_LINK;) {
        peers = partner == other;
    }
    return peers && gpu != other;
}

int sim_nvlink_end(int gpu, unsigned link) {
    const char *list = sim_text("SIM_NVLINKS");
    if (strcmp(list, "switch") == 0) {
        return SIM_NVSWITCH;
    }
    for (unsigned i = 0; i < link; i++) {
        take_partner(&list, gpu);
    }
    return take_partner(&list, gpu);
}

unsigned sim_nvlinks_between(int gpu, int other) {
    unsigned count = 0;
    for (unsigned link = 0; link < SIM_MAX_NVLINKS; link++) {
        int end = sim_nvlink_end(gpu, link);
        count += end == other || end == SIM_NVSWITCH;
    }
    return count;
}
