#include <stdio.h>

#include "common/system/survey.h"

static void describe(struct gpui_machine_gpu *gpu, const struct gpui_nvml *nvml, void *handle) {
    gpu->address = gpui_nvml_address(nvml, handle);
    if (nvml->name && nvml->name(handle, gpu->model, sizeof gpu->model) != GPUI_NVML_SUCCESS) {
        gpu->model[0] = '\0';
    }
    gpu->link_generation = gpui_nvml_get(nvml->highest_link_generation, handle);
    gpu->link_width = gpui_nvml_get(nvml->link_width, handle);
    gpu->highest_link_width = gpui_nvml_get(nvml->highest_link_width, handle);
    // An idle link falls to a lower generation, and may then fall in width too.
    bool awake = gpui_nvml_get(nvml->link_generation, handle) >= gpu->link_generation;
    gpu->link_width = awake && gpu->link_width ? gpu->link_width : gpu->highest_link_width;
    enum {
        WORD_BITS = 64,
        WORDS = CPU_SETSIZE / WORD_BITS
    };
    unsigned long words[WORDS] = {0};
    if (nvml->near_cores && nvml->near_cores(handle, WORDS, words) == GPUI_NVML_SUCCESS) {
        for (size_t core = 0; core < CPU_SETSIZE; core++) {
            if (words[core / WORD_BITS] >> core % WORD_BITS & 1) {
                CPU_SET(core, &gpu->cores);
            }
        }
    }
    if (nvml->near_nodes &&
        nvml->near_nodes(handle, 1, words, GPUI_NVML_SCOPE_NODE) == GPUI_NVML_SUCCESS) {
        gpu->nodes = words[0];
    }
}

static enum gpui_path path_between(const struct gpui_nvml *nvml, void *a, void *b) {
    int level = -1;
    if (!nvml->common_ancestor || nvml->common_ancestor(a, b, &level) != GPUI_NVML_SUCCESS) {
        return GPUI_PATH_UNKNOWN;
    }
    switch (level) {
    case GPUI_NVML_ONE_BOARD:
    case GPUI_NVML_ONE_SWITCH:
        return GPUI_PATH_SWITCH;
    case GPUI_NVML_SWITCHES:
        return GPUI_PATH_SWITCHES;
    case GPUI_NVML_HOST_BRIDGE:
        return GPUI_PATH_HOST_BRIDGE;
    case GPUI_NVML_NODE:
        return GPUI_PATH_NODE;
    default:
        return level == GPUI_NVML_SYSTEM ? GPUI_PATH_SYSTEM : GPUI_PATH_UNKNOWN;
    }
}

static enum gpui_peer_access access_between(const struct gpui_nvml *nvml, void *a, void *b) {
    int status = GPUI_NVML_PEER_UNKNOWN;
    if (!nvml->peer_status ||
        nvml->peer_status(a, b, GPUI_NVML_PEER_READ, &status) != GPUI_NVML_SUCCESS ||
        status == GPUI_NVML_PEER_UNKNOWN) {
        return GPUI_PEER_UNKNOWN;
    }
    return status == GPUI_NVML_PEER_OK ? GPUI_PEER_POSSIBLE : GPUI_PEER_IMPOSSIBLE;
}

// Counts a GPU's links to each other GPU, and returns how many go to switches.
static uint64_t count_nvlinks(struct gpui_machine *machine, size_t index,
                              const struct gpui_nvml *nvml, void *handle) {
    uint64_t to_switches = 0;
    for (unsigned link = 0; nvml->nvlink_state && link < GPUI_NVML_MAX_NVLINKS; link++) {
        int active = 0;
        int type = 0;
        struct gpui_nvml_pci pci;
        if (nvml->nvlink_state(handle, link, &active) != GPUI_NVML_SUCCESS || !active) {
            continue;
        }
        if (nvml->nvlink_peer_type &&
            nvml->nvlink_peer_type(handle, link, &type) == GPUI_NVML_SUCCESS &&
            type == GPUI_NVML_NVSWITCH) {
            to_switches++;
        } else if (nvml->nvlink_peer &&
                   nvml->nvlink_peer(handle, link, &pci) == GPUI_NVML_SUCCESS) {
            int peer = gpui_machine_find_gpu(machine, "",
                                             gpui_pci_address(pci.domain, pci.bus, pci.device));
            if (peer >= 0) {
                machine->gpus[index].pairs[peer].nvlinks++;
            }
        }
    }
    return to_switches;
}

static void survey_pairs(struct gpui_machine *machine, const struct gpui_nvml *nvml,
                         void *const *handles) {
    uint64_t to_switches[GPUI_MAX_GPUS];
    for (size_t a = 0; a < machine->gpu_count; a++) {
        to_switches[a] = count_nvlinks(machine, a, nvml, handles[a]);
        for (size_t b = 0; b < a; b++) {
            struct gpui_gpu_pair *pair = &machine->gpus[a].pairs[b];
            pair->path = path_between(nvml, handles[a], handles[b]);
            pair->peer_access = access_between(nvml, handles[a], handles[b]);
            pair->nvlinks += to_switches[a] < to_switches[b] ? to_switches[a] : to_switches[b];
            machine->gpus[b].pairs[a] = *pair;
        }
    }
}

void gpui_survey_nvml(struct gpui_machine *machine, const struct gpui_nvml *nvml) {
    void *handles[GPUI_MAX_GPUS] = {0};
    unsigned count = 0;
    if (nvml->count(&count) != GPUI_NVML_SUCCESS) {
        return;
    }
    for (unsigned index = 0; index < count && machine->gpu_count < GPUI_MAX_GPUS; index++) {
        void **handle = &handles[machine->gpu_count];
        char uuid[GPUI_NVML_UUID_BYTES];
        if (gpui_nvml_identify(nvml, index, handle, uuid)) {
            struct gpui_machine_gpu *gpu = &machine->gpus[machine->gpu_count++];
            snprintf(gpu->uuid, sizeof gpu->uuid, "%.47s", uuid);
            describe(gpu, nvml, *handle);
            machine->sources |= GPUI_FROM_NVML;
        }
    }
    if (machine->gpu_count > 1) {
        survey_pairs(machine, nvml, handles);
    }
}
