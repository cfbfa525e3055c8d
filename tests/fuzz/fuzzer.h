// What libFuzzer calls and offers, and what the two targets share.
#ifndef GPUI_FUZZ_FUZZER_H
#define GPUI_FUZZ_FUZZER_H

#include "tests/fuzz/parts.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed);
size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t room);

// Changes a file in place, mostly in ways that leave it readable, and returns its new size.
size_t mutate_file(uint8_t *data, size_t size, size_t room, unsigned seed,
                   size_t (*write)(const struct part *, size_t, uint8_t *, size_t));

// Stores the bytes as a file, reports on it and merges it. Returns its path; NULL if it is refused.
const char *report_and_merge(const uint8_t *data, size_t size);

// Runs `gpuinterpose compare` with these words, which end with NULL, and returns its status.
int compare(const char *first, ...) __attribute__((sentinel));

#endif
