#include "libgpuinterpose/hooks/exchange.h"

#include <errno.h>

#include "common/system/clock.h"
#include "libgpuinterpose/buffers/names.h"
#include "libgpuinterpose/buffers/thread_recorder.h"
#include "libgpuinterpose/hooks/stack_choice.h"
#include "libgpuinterpose/hooks/unwound.h"
#include "libgpuinterpose/lifetime/process.h"
#include "libgpuinterpose/mpi/world.h"
#include "libgpuinterpose/stacks/stacks.h"
#include "libgpuinterpose/support/reentry.h"

enum {
    // MPI_IN_PLACE and MPI_BOTTOM are small numbers, or -1.
    LOWEST_ADDRESS = 4096
};

// MPI's calls to itself are part of the program's call. Its calls to CUDA are recorded.
static GPUI_THREAD_LOCAL bool in_exchange;

static bool collectives_overlapped;

__attribute__((no_sanitize("undefined"))) static int invoke(gpui_mpi_function *real,
                                                            const uint64_t *a) {
    return real(a[0], a[1], a[2], a[3], a[4], a[5], a[6], a[7], a[8], a[9], a[10], a[11]);
}

static bool is_collective(enum gpui_op op) {
    return op == GPUI_OP_COLLECTIVE || op == GPUI_OP_ROOTED;
}

static uint64_t communicator_of(const struct gpui_exchange_api *row, const uint64_t *arguments) {
    for (int i = 0; i < GPUI_MAX_MPI_ARGUMENTS; i++) {
        if (row->arguments[i] == GPUI_MPI_COMMUNICATOR) {
            return arguments[i];
        }
    }
    return 0;
}

static uint64_t buffer_at(uint64_t address) {
    return address < LOWEST_ADDRESS || address == UINT64_MAX ? 0 : address;
}

// `frees_before` is NULL where MPI may not be asked.
static void describe(const struct gpui_exchange_api *row, const uint64_t *arguments,
                     const uint64_t *frees_before, struct gpui_exchange *exchange) {
    uint64_t communicator = communicator_of(row, arguments);
    for (int i = 0; i < GPUI_MAX_MPI_ARGUMENTS; i++) {
        enum gpui_mpi_argument role = row->arguments[i];
        if (role == GPUI_MPI_SENT || role == GPUI_MPI_RECEIVED) {
            *(role == GPUI_MPI_SENT ? &exchange->sent : &exchange->received) =
                buffer_at(arguments[i]);
        } else if (role == GPUI_MPI_TO || role == GPUI_MPI_FROM) {
            *(role == GPUI_MPI_TO ? &exchange->to : &exchange->from) =
                frees_before ? gpui_mpi_peer(communicator, (int)arguments[i]) : GPUI_ANY_RANK;
        } else if (role == GPUI_MPI_COUNT && frees_before && exchange->group &&
                   i + 1 < GPUI_MAX_MPI_ARGUMENTS &&
                   gpui_mpi_is_valid(arguments[i + 1], *frees_before)) {
            // Between two groups, which have no `group`, some ranks need give no valid type.
            uint64_t bytes = gpui_mpi_bytes((int)arguments[i], arguments[i + 1]);
            exchange->bytes = bytes > exchange->bytes ? bytes : exchange->bytes;
        }
    }
}

// Collectives are counted before the first CUDA call too, which ranks make at different points.
static void ask_mpi(const struct gpui_exchange_api *row, const uint64_t *arguments,
                    const uint64_t *frees_before, bool recording, struct gpui_exchange *exchange) {
    uint64_t communicator = communicator_of(row, arguments);
    gpui_mpi_lock();
    bool may_ask = frees_before && communicator && gpui_mpi_is_valid(communicator, *frees_before);
    if (may_ask) {
        gpui_mpi_place(communicator,
                       is_collective(row->op) &&
                           !__atomic_load_n(&collectives_overlapped, __ATOMIC_RELAXED),
                       exchange);
    }
    if (recording) {
        describe(row, arguments, may_ask ? frees_before : NULL, exchange);
    }
    gpui_mpi_unlock();
}

// Threads that are in collectives at once may have them in another order on each rank.
static int invoke_counting(enum gpui_op op, gpui_mpi_function *real, const uint64_t *arguments) {
    static int under_way;
    if (!is_collective(op)) {
        return invoke(real, arguments);
    }
    if (__atomic_fetch_add(&under_way, 1, __ATOMIC_RELAXED)) {
        __atomic_store_n(&collectives_overlapped, true, __ATOMIC_RELAXED);
    }
    int result = invoke(real, arguments);
    __atomic_fetch_sub(&under_way, 1, __ATOMIC_RELAXED);
    return result;
}

static int trace(enum gpui_exchange_id api, struct gpui_mpi_target target,
                 const uint64_t *arguments) {
    const struct gpui_exchange_api *row = &gpui_exchange_apis[api];
    int program_errno = errno;
    uint64_t frees_before = gpui_mpi_count_frees();
    struct gpui_thread_recorder *recorder = gpui_process_has_trace() ? gpui_thread_acquire() : NULL;
    union gpui_fields fields = {.exchange.api = GPUI_API_COUNT + api};
    struct gpui_exchange *exchange = &fields.exchange;
    bool first_of_its_api = recorder && gpui_name_exchange(api);
    if (recorder) {
        gpui_thread_end_polling(recorder);
        gpui_writer_prepare(&recorder->writer);
        exchange->span.start_ns = gpui_now_ns();
        gpui_thread_enter(recorder, GPUI_EXCHANGE, (uint32_t)exchange->api,
                          exchange->span.start_ns);
    }

    errno = program_errno;
    int result = invoke_counting(row->op, target.real, arguments);
    program_errno = errno;

    exchange->span.duration_ns = recorder ? gpui_now_ns() - exchange->span.start_ns : 0;
    gpui_inside = true;
    ask_mpi(row, arguments, target.may_ask && !result ? &frees_before : NULL, recorder != NULL,
            exchange);
    if (recorder) {
        exchange->result = (uint32_t)result;
        exchange->tid = recorder->tid;
        if (first_of_its_api || result || exchange->span.duration_ns >= GPUI_SLOW_CALL_NS) {
            exchange->stack = gpui_stack_take();
        }
        gpui_thread_end_polling(recorder); // MPI's own, for a copy
        gpui_thread_record(recorder, GPUI_EXCHANGE, &fields);
    }
    gpui_inside = false;
    errno = program_errno;
    return result;
}

// An error handler may throw.
static void abandon_exchange(void) {
    gpui_thread_abandon_own();
    in_exchange = false;
}

GPUI_DEFINE_UNWOUND(gpui_exchange_unwound, abandon_exchange)

__attribute__((noinline)) static int trace_outermost(enum gpui_exchange_id api,
                                                     struct gpui_mpi_target target,
                                                     const uint64_t *arguments) {
    GPUI_IF_UNWOUND(gpui_exchange_unwound);
    in_exchange = true;
    int result = trace(api, target, arguments);
    in_exchange = false;
    return result;
}

int gpui_exchange(enum gpui_exchange_id api, struct gpui_mpi_target target,
                  const uint64_t *arguments) {
    enum gpui_op op = gpui_exchange_apis[api].op;
    if (op == GPUI_OP_FREE_HANDLE && target.may_ask && arguments[0] && !gpui_inside) {
        gpui_mpi_note_free((const void *)arguments[0]);
    }
    if (in_exchange || gpui_inside || op == GPUI_OP_FREE_HANDLE ||
        !(gpui_process_has_trace() || (target.may_ask && is_collective(op)))) {
        return invoke(target.real, arguments);
    }
    return trace_outermost(api, target, arguments);
}
