/* What the files of the simulated driver share. */
#ifndef SIM_DRIVER_H
#define SIM_DRIVER_H

#include "../capacity.h"
#include "../machine.h"
#include "../observer.h"
#include "../system.h"

enum {
    SIM_MAX_QUEUES = 32,
    SIM_MAX_PARAMETERS = 16,
    SIM_MAX_PARAMETER_BYTES = 4096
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
    uint64_t inbound_end_ns, outbound_end_ns; /* of the copies over its link */
    uint64_t queue_free_ns[SIM_MAX_QUEUES];
    _Atomic unsigned enabled_peers; /* a bit for each ordinal */
    _Atomic bool is_retained;
    _Atomic unsigned resets;
    struct sim_stream legacy_stream;
};

/* What a launch needs of a function. A CUkernel belongs to no context. */
struct sim_code {
    const char *name;
    CUcontext context;
    size_t parameter_count;
    struct sim_parameter {
        size_t offset, size_bytes;
    } parameters[SIM_MAX_PARAMETERS];
};

/* An allocation, or a registered range. */
struct sim_region {
    struct sim_place place; /* of its first byte */
    CUdeviceptr device_address;
    size_t size_bytes;
    enum sim_home {
        SIM_UNTOUCHED,
        SIM_ON_HOST,
        SIM_ON_DEVICE
    } home; /* of managed memory */
};

/* The exported cuX, and its per-thread twin, run do_cuX between the observer's callbacks. */
#define CALL(base, suffix, since, params, args) CUresult do_##base##suffix params;
#define TWIN(base, suffix, twin, since, params, args) CALL(base, suffix, since, params, args)
#include "../cuda_calls.def"

/* entry.c */
bool sim_in_per_thread_call(void);
uint32_t sim_correlation_id(void);
void sim_report(struct sim_work *work);
uint64_t sim_observed_node_ns(void);

/* process.c. One lock guards all of the driver's state. */
void sim_lock(void);
void sim_unlock(void);
void *sim_new(size_t size_bytes);                          /* zeroed and never freed */
void *sim_map_shared(const char *path, size_t size_bytes); /* NULL on failure */

/* device.c */
CUcontext sim_context_of(int ordinal);

/* context.c */
CUcontext sim_context(void);

/* peer.c */
bool sim_copies_directly(int ordinal, int other);

/* engine.c */
bool sim_open_engines(void);
void sim_take_turn(int physical, struct sim_work *kernel); /* under the lock */

/* link.c */
uint64_t sim_link_ns(int ordinal, size_t size_bytes);
uint64_t sim_transfer_ns(const struct sim_work *work);
void sim_take_link(struct sim_work *copy); /* under the lock */

/* memory.c. Memory that the driver does not know is a pageable region of no size. */
struct sim_region sim_region_at(CUdeviceptr address);
struct sim_place sim_locate(CUdeviceptr address);
struct sim_region sim_rehome(CUdeviceptr address, enum sim_home home); /* gives it as it was */

/* managed.c. Gives the time that a GPU takes to fault it in, and reports that if given a start. */
uint64_t sim_page_in(const struct sim_region *region, int ordinal, uint64_t start_ns);

/* module.c */
CUresult sim_find_code(struct sim_code *code, CUfunction function);

/* collective.c */
bool sim_is_collective(const struct sim_work *work);
void sim_begin_collective(CUstream stream, const struct sim_work *kernel); /* under the lock */
bool sim_try_settle(CUstream stream); /* false while its times hang on a rank that is yet to come */
void sim_settle(CUstream stream);     /* NULL stands for all streams */

/* stream.c */
CUstream sim_stream(CUstream handle);
CUresult sim_submit(CUstream handle, struct sim_work *work); /* captured work gets no times */
void sim_occupy(CUstream stream, uint64_t end_ns);           /* under the lock */
void sim_follow(CUstream stream, CUstream leader);
uint64_t sim_free_at_ns(CUstream stream);     /* under the lock */
uint64_t *sim_queue_free_ns(CUstream stream); /* likewise; of its hardware queue */
CUresult sim_wait_until(uint64_t end_ns);
CUresult sim_query(uint64_t end_ns);

/* graph.c */
bool sim_capture(CUstream stream, const struct sim_work *work); /* false if not capturing */
bool sim_break_capture(CUstream stream);                        /* likewise */

static inline bool sim_on_gpu(struct sim_place place) {
    return place.memory >= SIM_DEVICE;
}

static inline uint64_t sim_later(uint64_t a_ns, uint64_t b_ns) {
    return a_ns > b_ns ? a_ns : b_ns;
}

#endif
