#include "tools/output/machine.h"

#include <inttypes.h>
#include <math.h>

#include "common/system/cores.h"
#include "tools/analysis/causes/findings.h"
#include "tools/output/links.h"
#include "tools/output/text.h"
#include "tools/output/words.h"

enum {
    MATRIX_COLUMNS = 15,
    PAIRS_SHOWN = 8,
};

// The short names are those of `nvidia-smi topo -m`.
static const struct {
    const char *code;
    const char *key;
    const char *meaning;
} paths[GPUI_PATHS] = {
    [GPUI_PATH_UNKNOWN] = {"?", NULL, "not known"},
    [GPUI_PATH_SWITCH] = {"PIX", "switch", "one PCIe switch"},
    [GPUI_PATH_SWITCHES] = {"PXB", "switches", "several switches"},
    [GPUI_PATH_HOST_BRIDGE] = {"PHB", "host-bridge", "a CPU's PCIe bridge"},
    [GPUI_PATH_NODE] = {"NODE", "node", "two bridges of one CPU"},
    [GPUI_PATH_SYSTEM] = {"SYS", "system", "the link between sockets or NUMA nodes"},
};

struct core_list {
    char text[GPUI_CORE_LIST_BYTES];
};

static struct core_list list_of(const cpu_set_t *cores) {
    struct core_list list;
    gpui_format_cores(cores, list.text, sizeof list.text);
    return list;
}

static struct gpui_phrase address_phrase(uint64_t address) {
    struct gpui_phrase phrase = {""};
    if (address--) {
        snprintf(phrase.text, sizeof phrase.text, "%04" PRIx64 ":%02" PRIx64 ":%02" PRIx64,
                 address >> 16, address >> 8 & 0xff, address & 0xff);
    }
    return phrase;
}

static void print_host(const struct gpui_machine *machine, const char *host) {
    if (!(machine->sources & GPUI_FROM_HWLOC)) {
        gpui_print_paragraph("%s: its sockets and NUMA nodes are not known, since hwloc is missing "
                             "or the run was too short.",
                             host);
        return;
    }
    gpui_print_paragraph("%s: %" PRIu64 " socket%s, %" PRIu64 " cores, %" PRIu64
                         " hardware threads.",
                         host, machine->packages, machine->packages == 1 ? "" : "s", machine->cores,
                         machine->hardware_threads);
    for (size_t i = 0; i < GPUI_MAX_NODES; i++) {
        const struct gpui_numa_node *node = &machine->nodes[i];
        if (node->present) {
            printf("  NUMA node %zu: %s, cores %s\n", i,
                   gpui_size_phrase((double)node->memory_bytes).text,
                   CPU_COUNT(&node->cores) ? gpui_fit(list_of(&node->cores).text, 60).text
                                           : "none");
        }
    }
}

static void print_gpus(const struct gpui_machine *machine) {
    printf("\n  GPU  %-24s %-12s  %-10s  %-11s  %-5s %s\n", "model", "UUID", "bus", "PCIe", "node",
           "cores next to it");
    for (size_t i = 0; i < machine->gpu_count; i++) {
        const struct gpui_machine_gpu *gpu = &machine->gpus[i];
        char link[64] = "-";
        if (gpu->integrated) {
            snprintf(link, sizeof link, "integrated");
        } else if (gpu->link_width) {
            snprintf(link, sizeof link, "%" PRIu64 ".0 x%" PRIu64, gpu->link_generation,
                     gpu->link_width);
        }
        char *nodes = gpui_node_list(gpu->nodes);
        printf("  %3zu  %s %-12.12s  %-10s  %-11s  %-5s %s\n", i, gpui_pad(gpu->model, 24).text,
               gpui_fit(gpu->uuid, GPUI_COLUMNS).text, address_phrase(gpu->address).text, link,
               nodes[0] ? gpui_fit(nodes, 6).text : "-",
               CPU_COUNT(&gpu->cores) ? gpui_fit(list_of(&gpu->cores).text, 22).text : "-");
        free(nodes);
    }
    for (size_t i = 0; i < machine->gpu_count; i++) {
        const struct gpui_machine_gpu *gpu = &machine->gpus[i];
        if (gpu->link_width && gpu->link_width < gpu->highest_link_width) {
            gpui_print_paragraph(
                "GPU %zu had %" PRIu64 " of the %" PRIu64
                " lanes that it can use. An idle link may narrow, so suspect its slot only if "
                "`nvidia-smi --query-gpu=uuid,pcie.link.width.current --format=csv` shows the same "
                "under load.",
                i, gpu->link_width, gpu->highest_link_width);
        }
    }
}

static void print_cell(const struct gpui_gpu_pair *pair) {
    char cell[32];
    const char *mark = pair->peer_access == GPUI_PEER_POSSIBLE ? " " : "*";
    if (pair->nvlinks) {
        snprintf(cell, sizeof cell, "NV%" PRIu64 "%s", pair->nvlinks, mark);
    } else {
        snprintf(cell, sizeof cell, "%s%s", paths[pair->path].code, mark);
    }
    printf(" %5s", cell);
}

static void print_legend(bool has_nvlink, unsigned paths_used, unsigned accesses) {
    char *legend = has_nvlink ? gpui_format("NVn: n NVLinks.") : NULL;
    for (unsigned path = 0; path < GPUI_PATHS; path++) {
        if (paths_used >> path & 1) {
            gpui_say(&legend, "%s: %s.", paths[path].code, paths[path].meaning);
        }
    }
    if (accesses != 1U << GPUI_PEER_POSSIBLE) {
        gpui_say(&legend, "*: no peer access%s.",
                 accesses >> GPUI_PEER_UNKNOWN & 1 ? ", or none known" : "");
    }
    gpui_print_paragraph("%s", legend);
    free(legend);
}

static void print_matrix(const struct gpui_machine *machine) {
    size_t count = machine->gpu_count;
    unsigned paths_used = 0;
    bool has_nvlink = false;
    unsigned accesses = 0;
    for (size_t first = 0; first < count; first += MATRIX_COLUMNS) {
        size_t end = gpui_min(count, first + MATRIX_COLUMNS);
        printf("\n  GPU");
        for (size_t b = first; b < end; b++) {
            printf(" %4zu%s", b, b + 1 < end ? " " : "\n");
        }
        for (size_t a = 0; a < count; a++) {
            printf("  %3zu", a);
            for (size_t b = first; b < end; b++) {
                const struct gpui_gpu_pair *pair = &machine->gpus[a].pairs[b];
                if (a == b) {
                    printf("    - ");
                    continue;
                }
                print_cell(pair);
                has_nvlink |= pair->nvlinks != 0;
                paths_used |= pair->nvlinks ? 0 : 1U << pair->path;
                accesses |= 1U << pair->peer_access % 3;
            }
            putchar('\n');
        }
    }
    print_legend(has_nvlink, paths_used, accesses);
}

static void print_best_pairs(const struct gpui_machine *machine) {
    uint64_t best = gpui_best_rating(machine);
    char *pairs = NULL;
    char *path = NULL;
    size_t found = 0;
    for (size_t a = 0; best && a < machine->gpu_count; a++) {
        for (size_t b = a + 1; b < machine->gpu_count; b++) {
            if (gpui_pair_rating(&machine->gpus[a].pairs[b]) == best && found++ < PAIRS_SHOWN) {
                gpui_say(&pairs, "%zu+%zu", a, b);
                path = path ? path : gpui_describe_path(machine, a, b);
            }
        }
    }
    putchar('\n');
    if (!found) {
        puts("No pair has peer access, so data between GPUs goes through the host.");
    } else if (found > 1 && found == machine->gpu_count * (machine->gpu_count - 1) / 2) {
        gpui_print_paragraph("All pairs are alike, with peer access %s.", path);
    } else {
        gpui_print_paragraph("Best pairs, with peer access %s: %s%s.", path, pairs,
                             found > PAIRS_SHOWN ? " and more" : "");
    }
    free(pairs);
    free(path);
}

void gpui_text_machine(const struct gpui_machine *machine, const char *host) {
    print_host(machine, host);
    if (!machine->gpu_count) {
        puts("No GPU was found.");
        return;
    }
    print_gpus(machine);
    if (machine->gpu_count > 1) {
        print_matrix(machine);
        print_best_pairs(machine);
    }
}

static void write_known(struct gpui_json *json, const char *key, uint64_t value) {
    gpui_json_number(json, key, value ? (double)value : NAN);
}

static void write_gpu(struct gpui_json *json, const struct gpui_machine_gpu *gpu) {
    char *nodes = gpui_node_list(gpu->nodes);
    gpui_json_open(json, NULL, '{');
    gpui_json_text(json, "uuid", gpu->uuid);
    gpui_json_text(json, "name", gpu->model);
    gpui_json_text(json, "address", address_phrase(gpu->address).text);
    gpui_json_open(json, "bridges", '[');
    for (size_t i = 0; i < GPUI_MAX_BRIDGES && gpu->bridges[i]; i++) {
        gpui_json_text(json, NULL, address_phrase(gpu->bridges[i]).text);
    }
    gpui_json_close(json, ']');
    write_known(json, "link_generation", gpu->link_generation);
    write_known(json, "link_width", gpu->link_width);
    gpui_json_flag(json, "integrated", gpu->integrated);
    gpui_json_text(json, "nodes", nodes);
    gpui_json_text(json, "cores", list_of(&gpu->cores).text);
    gpui_json_close(json, '}');
    free(nodes);
}

static void write_pair(struct gpui_json *json, const struct gpui_gpu_pair *pair, size_t a, size_t b,
                       uint64_t best) {
    gpui_json_open(json, NULL, '{');
    gpui_json_open(json, "gpus", '[');
    gpui_json_count(json, NULL, a);
    gpui_json_count(json, NULL, b);
    gpui_json_close(json, ']');
    gpui_json_text(json, "path", paths[pair->path].key);
    gpui_json_count(json, "nvlinks", pair->nvlinks);
    if (pair->peer_access == GPUI_PEER_UNKNOWN) {
        gpui_json_text(json, "peer_access", NULL);
    } else {
        gpui_json_flag(json, "peer_access", pair->peer_access == GPUI_PEER_POSSIBLE);
    }
    gpui_json_flag(json, "best", best && gpui_pair_rating(pair) == best);
    gpui_json_close(json, '}');
}

void gpui_json_machine(struct gpui_json *json, const char *key, const struct gpui_machine *machine,
                       const char *host) {
    gpui_json_open(json, key, '{');
    gpui_json_text(json, "host", host);
    write_known(json, "sockets", machine->packages);
    write_known(json, "cores", machine->cores);
    write_known(json, "hardware_threads", machine->hardware_threads);
    gpui_json_open(json, "nodes", '[');
    for (size_t i = 0; i < GPUI_MAX_NODES; i++) {
        const struct gpui_numa_node *node = &machine->nodes[i];
        if (node->present) {
            gpui_json_open(json, NULL, '{');
            gpui_json_count(json, "node", i);
            gpui_json_number(json, "socket", node->package ? (double)node->package - 1 : NAN);
            gpui_json_text(json, "cores", list_of(&node->cores).text);
            gpui_json_count(json, "bytes", node->memory_bytes);
            gpui_json_close(json, '}');
        }
    }
    gpui_json_close(json, ']');
    gpui_json_open(json, "gpus", '[');
    for (size_t i = 0; i < machine->gpu_count; i++) {
        write_gpu(json, &machine->gpus[i]);
    }
    gpui_json_close(json, ']');
    gpui_json_open(json, "pairs", '[');
    uint64_t best = gpui_best_rating(machine);
    for (size_t a = 0; a < machine->gpu_count; a++) {
        for (size_t b = a + 1; b < machine->gpu_count; b++) {
            write_pair(json, &machine->gpus[a].pairs[b], a, b, best);
        }
    }
    gpui_json_close(json, ']');
    gpui_json_close(json, '}');
}
