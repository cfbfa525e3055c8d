// Runs the library's memory probe, which the sampler reaches only in a long run.
#include <inttypes.h>
#include <stdio.h>

#include "libgpuinterpose/samplers/memory_probe.h"

int main(void) {
    printf("probe_ns %" PRIu64 "\n", gpui_probe_memory_ns());
    return 0;
}
