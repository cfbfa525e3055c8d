#include "common/system/cores.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>

void gpui_format_cores(const cpu_set_t *cores, char *buffer, size_t size) {
    buffer[0] = '\0';
    size_t length = 0;
    int left = CPU_COUNT(cores);
    for (size_t core = 0; left > 0; core++) {
        if (!CPU_ISSET(core, cores)) {
            continue;
        }
        size_t first = core;
        while (CPU_ISSET(core + 1, cores)) {
            core++;
        }
        left -= (int)(core - first + 1);
        const char *comma = length ? "," : "";
        char *end = buffer + length;
        length +=
            (size_t)(first == core ? snprintf(end, size - length, "%s%zu", comma, first)
                                   : snprintf(end, size - length, "%s%zu-%zu", comma, first, core));
        if (length >= size) {
            *end = '\0';
            return;
        }
    }
}

cpu_set_t gpui_parse_cores(const char *list) {
    cpu_set_t cores;
    CPU_ZERO(&cores);
    while (isdigit((unsigned char)*list)) {
        char *end = NULL;
        size_t first = strtoul(list, &end, 10);
        size_t last = *end == '-' ? strtoul(end + 1, &end, 10) : first;
        for (size_t core = first; core <= last && core < CPU_SETSIZE; core++) {
            CPU_SET(core, &cores);
        }
        list = end + (*end == ',');
    }
    return cores;
}

void gpui_read_affinity(int tid, char *buffer, size_t size) {
    cpu_set_t allowed;
    if (sched_getaffinity(tid, sizeof allowed, &allowed) != 0) {
        CPU_ZERO(&allowed);
    }
    gpui_format_cores(&allowed, buffer, size);
}
