// Exports each row of exchanges.def under both its names, and finds what the caller would have
// reached without us.
#include <dlfcn.h>
#include <errno.h>

#include "common/system/dynamic.h"
#include "common/system/intern.h"
#include "libgpuinterpose/hooks/exchange.h"
#include "libgpuinterpose/hooks/scope.h"
#include "libgpuinterpose/hooks/side_stack.h"
#include "libgpuinterpose/mpi/world.h"
#include "libgpuinterpose/support/copies.h"
#include "libgpuinterpose/support/reentry.h"
#include "libgpuinterpose/support/settings.h"
#include "libgpuinterpose/support/warn.h"

enum {
    NO_MPI = 16 // an error in every MPI
};

// By the place of the call: Python's modules may each have an MPI, or stubs of one, to themselves.
static struct {
    pthread_mutex_t lock;
    struct gpui_intern functions;
} targets = {.lock = PTHREAD_MUTEX_INITIALIZER};

// The function's address, with the top bit set if its MPI may be asked.
static uint64_t resolve(const char *name, void *caller) {
    void *function = gpui_symbol_behind_ours(name, caller);
    function = function ? function : gpui_symbol_in_any_scope(name, caller);
    if (!function) {
        gpui_warn("the program calls %s, which none of its libraries defines", name);
    }
    Dl_info info;
    // Held for good, so that the address outlives the program's dlclose.
    void *library =
        function && dladdr(function, &info) ? gpui_open_library(info.dli_fname, true) : NULL;
    bool may_ask = library && !gpui_switched_off() && gpui_mpi_bind(library);
    return (uintptr_t)function | (uint64_t)may_ask << 63;
}

static uint64_t find_target(const char *name, void *caller, uint64_t *for_all) {
    const void *key[] = {name, caller};
    pthread_mutex_lock(&targets.lock);
    uint32_t id = gpui_intern_find(&targets.functions, key, sizeof key);
    uint64_t found = id ? targets.functions.entries[id - 1].value : 0;
    pthread_mutex_unlock(&targets.lock);
    if (!found) { // outside the lock, since this takes the loader's
        int saved_errno = errno;
        found = resolve(name, caller);
        if (gpui_next_symbol(name)) {
            __atomic_store_n(for_all, found, __ATOMIC_RELEASE);
        }
        pthread_mutex_lock(&targets.lock);
        id = gpui_intern_add(&targets.functions, key, sizeof key);
        if (id) {
            targets.functions.entries[id - 1].value = found;
        }
        pthread_mutex_unlock(&targets.lock);
        errno = saved_errno;
    }
    return found;
}

struct mpi_call {
    enum gpui_exchange_id api;
    int result;
    const char *name;
    void *caller;
    uint64_t *for_all; // keeps a function of the global scope, which every caller reaches
    const uint64_t *arguments;
};

static void make_call(void *context) {
    struct mpi_call *call = context;
    uint64_t found = __atomic_load_n(call->for_all, __ATOMIC_ACQUIRE);
    found = found ? found : find_target(call->name, call->caller, call->for_all);
    struct gpui_mpi_target target = {(gpui_mpi_function *)(found << 1 >> 1), found >> 63};
    call->result = target.real ? gpui_exchange(call->api, target, call->arguments) : NO_MPI;
}

#define DEFINE(name, api)                                                                          \
    GPUI_EXPORT gpui_mpi_function name;                                                            \
    int name(GPUI_PARAMETERS, uint64_t a11) {                                                      \
        static uint64_t for_all;                                                                   \
        const uint64_t arguments[] = {a0, a1, a2, a3, a4, a5, a6, a7, a8, a9, a10, a11};           \
        struct mpi_call call = {api, 0, #name, __builtin_return_address(0), &for_all, arguments};  \
        gpui_run_with_room(make_call, &call);                                                      \
        return call.result;                                                                        \
    }
#define GPUI_EXCHANGE_API(name, ...)                                                               \
    DEFINE(name, GPUI_EXCHANGE_##name) DEFINE(P##name, GPUI_EXCHANGE_##name)
#include "common/format/exchanges.def"
