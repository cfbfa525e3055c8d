// Throws before CUDA starts, after it, and through a call of the driver and one of MPI.
#include <cstdio>
#include <dlfcn.h>
#include <fstream>
#include <pthread.h>
#include <stdexcept>
#include <unistd.h>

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

void fail_in_a_nested_call(void *) {
    cuLaunchHostFunc(nullptr, fail, nullptr);
}

void *fail_often(void *) {
    for (auto *callback : {fail, fail, fail_in_a_nested_call, fail_in_a_nested_call}) {
        try {
            cuLaunchHostFunc(nullptr, callback, nullptr);
        } catch (const std::runtime_error &) {
        }
    }
    return nullptr;
}

// Returns the size of the process afterwards.
long fail_on_small_stacks(int threads) {
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 128 << 10);
    for (pthread_t thread;
         threads-- && !pthread_create(&thread, &attributes, fail_often, nullptr);) {
        pthread_join(thread, nullptr);
    }
    long pages = 0;
    std::ifstream("/proc/self/statm") >> pages;
    return pages * getpagesize();
}

} // namespace

int main(int argc, char **) {
    if (argc > 1) {
        cuInit(0);
        long before_bytes = fail_on_small_stacks(2);
        std::printf("grown_bytes %ld\n", fail_on_small_stacks(100) - before_bytes);
        return 0;
    }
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
