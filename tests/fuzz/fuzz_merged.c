// Fuzzes the reader of a merged file, and all that follows it. Most seeds hold two runs to compare.
#include "tests/fuzz/fuzzer.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    const char *path = report_and_merge(data, size);
    if (!path) {
        return 0;
    }
    if (compare("--all", path, NULL) == 0) {
        compare("--json", path, NULL);
    } else {
        compare("--all", "--details", path, path, NULL);
    }
    return 0;
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed) {
    return mutate_file(data, size, room, seed, parts_write_merged);
}
