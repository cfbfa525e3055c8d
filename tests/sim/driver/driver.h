/* What the files of the simulated driver share. */
#ifndef SIM_DRIVER_H
#define SIM_DRIVER_H

#include "../machine.h"
#include "../observer.h"
#include "../system.h"

enum {
    SIM_DEVICE_COUNT = 2
};

#define SIM_REQUIRE(condition)                                                                     \
    do {                                                                                           \
        if (!(condition)) {                                                                        \
            return CUDA_ERROR_INVALID_VALUE;                                                       \
        }                                                                                          \
    } while (0)

struct sim_stream {
    CUcontext context;
    uint32_t id;
    bool non_blocking;
    uint64_t end_ns;
    int capture_status;
    CUgraph capture;
};

struct sim_context {
    int ordinal, physical;
    uint64_t end_ns, blocking_streams_end_ns;
    struct sim_stream legacy_stream;
};

/* The exported cuX, and its per-thread twin, run do_cuX between the observer's callbacks. */
#define CALL(base, suffix, since, params, args) CUresult do_##base##suffix params;
#define TWIN(base, suffix, twin, since, params, args) CALL(base, suffix, since, params, args)
#include "../cuda_calls.def"

/* entry.c */
bool sim_in_per_thread_call(void);
void sim_report(struct sim_work *work);

/* process.c. One lock guards all of the driver's state. */
void sim_lock(void);
void sim_unlock(void);
void *sim_new(size_t size_bytes); /* zeroed and never freed */

/* device.c */
bool sim_initialized(void);
CUcontext sim_context(void);

/* engine.c */
bool sim_open_engines(void);
void sim_take_turn(int physical, struct sim_work *kernel); /* under the lock */

/* memory.c */
struct sim_place sim_locate(CUdeviceptr address);

/* stream.c */
CUstream sim_stream(CUstream handle);
CUresult sim_submit(CUstream handle, struct sim_work *work);

/* graph.c */
bool sim_capture(CUstream stream, const struct sim_work *work); /* false if not capturing */
bool sim_break_capture(CUstream stream);                        /* likewise */

static inline uint64_t sim_later(uint64_t a_ns, uint64_t b_ns) {
    return a_ns > b_ns ? a_ns : b_ns;
}

#endif
