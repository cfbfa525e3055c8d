// Writes single calls and their GPU work just as a case gives them, with no queue to time them.
#ifndef GPUI_UNIT_SCRIPT_H
#define GPUI_UNIT_SCRIPT_H

#include "common/format/calls.h"
#include "tests/unit/support/job.h"

#define BUFFER_BYTES (16 * MB)
#define HOST_BUFFER UINT64_C(0x100000000)
#define OTHER_HOST_BUFFER UINT64_C(0x200000000)
#define DEVICE_BUFFER UINT64_C(0x700000000)

enum {
    STREAM = 32,
    OTHER_STREAM,
    EVENT = 64,
};

// Zero as the duration is CALL_NS, and as the device, the thread's. Returns what it wrote.
struct gpui_call issue(struct thread *thread, enum gpui_api_id api, struct gpui_call call);

// Returns the end of the work.
uint64_t run_on_gpu(struct thread *thread, struct gpui_call call, uint64_t start_ns,
                    uint64_t work_ns);

// Between HOST_BUFFER, which is pinned, and DEVICE_BUFFER.
struct gpui_call upload_on(uint64_t stream);
struct gpui_call download_on(uint64_t stream);

struct gpui_call kernel_on(struct thread *thread, uint64_t stream, const char *name);

// Returns LATENCY_NS after `done_ns`, or at once if that is past.
void synchronize_at(struct thread *thread, uint64_t stream, uint64_t done_ns);

// The call, its work as soon as it can start, and a sync: ROUND_TRIP_NS more than the work.
void run_and_wait(struct thread *thread, enum gpui_api_id api, struct gpui_call call,
                  uint64_t work_ns);

#endif
