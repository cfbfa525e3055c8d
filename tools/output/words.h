// The names that every output gives to the same things.
#ifndef GPUI_OUTPUT_WORDS_H
#define GPUI_OUTPUT_WORDS_H

#include "tools/analysis/ledger.h"

struct gpui_bucket_name {
    const char *key;
    const char *title;
};

extern const struct gpui_bucket_name gpui_bucket_names[GPUI_BUCKETS];

// A coarse ledger has no GPU buckets, and the others have no GPU_WAIT.
bool gpui_ledger_has(const struct gpui_ledger *ledger, enum gpui_bucket bucket);

const char *gpui_ended_name(enum gpui_ended ended);
const char *gpui_level_name(const struct gpui_process *process);

// These take a row's gpui_copy_key. The kind of host memory is NULL where the host is not involved.
const char *gpui_copy_direction(uint64_t key);
const char *gpui_copy_host_memory(uint64_t key);

#endif
