// Fuzzes the reader of a process's trace, and all that follows it. Run it in the repository's root.
#include <string.h>

#include "tests/fuzz/fuzzer.h"

// A short run of the program that most of the seeds ran.
#define PARTNER "tests/recordings/accuracy/control-hog-on-core/alone.gpui"
#define PARTNERS_NAME "967"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    const char *path = report_and_merge(data, size);
    if (!path) {
        return 0;
    }
    uint32_t pid = 0;
    memcpy(&pid, data + offsetof(struct gpui_header, pid), sizeof pid);
    char pair[32];
    snprintf(pair, sizeof pair, PARTNERS_NAME "=%u", pid);
    compare("--details", "--pair", pair, PARTNER, path, NULL);
    snprintf(pair, sizeof pair, "%u=" PARTNERS_NAME, pid);
    compare("--json", "--pair", pair, path, PARTNER, NULL);
    return 0;
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed) {
    return mutate_file(data, size, room, seed, parts_write_trace);
}
