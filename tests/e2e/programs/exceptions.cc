// Throws before CUDA starts, after it, and through a call of the driver and one of MPI.
#include <cstdio>
#include <dlfcn.h>
#include <stdexcept>

extern "C" {
#include "tests/sim/cuda_api.h"
int MPI_Barrier(void (*handler)(void *));
}

namespace {

int destroyed;

struct Guard {
    ~Guard() {
        destroyed++;
    }
};

void fail(void *) {
    Guard guard;
    throw std::runtime_error("failed");
}

void succeed(void *) {
}

template <typename Action> void attempt(const char *name, Action action) {
    destroyed = 0;
    try {
        Guard guard;
        action();
    } catch (const std::runtime_error &) {
        std::printf("%s %d\n", name, destroyed);
    }
}

} // namespace

int main() {
    attempt("before", [] { fail(nullptr); });
    std::printf("init %d\n", cuInit(0));
    attempt("after", [] { fail(nullptr); });
    attempt("through_the_driver", [] { cuLaunchHostFunc(nullptr, fail, nullptr); });
    std::printf("sync %d\n", cuStreamSynchronize(nullptr));
    attempt("through_mpi", [] { MPI_Barrier(fail); });
    std::printf("barrier %d\n", MPI_Barrier(succeed));
    // What a library that is loaded now would bind to.
    std::printf("libunwind_is_global %d\n", dlsym(RTLD_DEFAULT, "unw_backtrace") != nullptr);
}
