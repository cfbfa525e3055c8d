// Makes CUDA calls on a stack of 16 KiB, of which the argument's number of bytes is in use already.
#include <alloca.h>
#include <dlfcn.h>
#include <pthread.h>
#include <sys/mman.h>
#include <ucontext.h>

#include "tests/e2e/programs/program.h"
#include "tests/sim/nvtx.h"

enum {
    STACK_BYTES = 16 << 10,
    GUARD_BYTES = 64 << 10,
};

static size_t used_bytes;

__attribute__((noinline)) static void call_cuda(void) {
    struct gpu gpu = open_gpu(0);
    launch_and_wait(&gpu, 5000);
    REQUIRE(dlsym(RTLD_DEFAULT, "cuMemFree_v2") && cuMemFree_v2(1) != CUDA_SUCCESS);
}

static void work(void) {
    volatile char *used = alloca(used_bytes + 1);
    used[0] = 0;
    call_cuda();
    used[0] = 1;
}

static void *work_with_ranges(void *unused) {
    work();
    for (int i = 0; i < 5000; i++) {
        nvtxRangePushA("range");
        nvtxRangePop();
    }
    return unused;
}

// On aarch64, no thread may have so little.
static void on_thread(const char *used) {
    used_bytes = strtoul(used, NULL, 10);
    size_t least_bytes = (size_t)sysconf(_SC_THREAD_STACK_MIN);
    pthread_attr_t attributes;
    pthread_t thread;
    CHECK(pthread_attr_init(&attributes));
    CHECK(pthread_attr_setstacksize(&attributes,
                                    least_bytes > STACK_BYTES ? least_bytes : STACK_BYTES));
    CHECK(pthread_attr_setguardsize(&attributes, GUARD_BYTES)); // or alloca steps over it
    CHECK(pthread_create(&thread, &attributes, work_with_ranges, NULL));
    CHECK(pthread_join(thread, NULL));
}

static void switch_to(char *guard, const char *used) {
    static ucontext_t caller, coroutine;
    used_bytes = strtoul(used, NULL, 10);
    CHECK(mprotect(guard, GUARD_BYTES, PROT_NONE));
    CHECK(getcontext(&coroutine));
    coroutine.uc_stack = (stack_t){.ss_sp = guard + GUARD_BYTES, .ss_size = STACK_BYTES};
    coroutine.uc_link = &caller;
    makecontext(&coroutine, work, 0);
    CHECK(swapcontext(&caller, &coroutine));
    CHECK(mprotect(guard, GUARD_BYTES, PROT_READ | PROT_WRITE));
}

static void on_coroutine(const char *used) {
    switch_to(mmap(NULL, GUARD_BYTES + STACK_BYTES, PROT_READ | PROT_WRITE,
                   MAP_PRIVATE | MAP_ANONYMOUS, -1, 0),
              used);
}

// As in the example of makecontext(3).
static void on_coroutine_in_array(const char *used) {
    char array[2 * GUARD_BYTES + STACK_BYTES];
    switch_to(array + -(uintptr_t)array % GUARD_BYTES, used);
}

static void *wait_in_driver(void *unused) {
    struct gpu gpu = open_gpu(0);
    launch(&gpu, 60000 * MS);
    CHECK(pthread_cancel(pthread_self()));
    cuCtxSynchronize();
    pthread_testcancel();
    return unused;
}

static void cancelled(const char *unused) {
    (void)unused;
    pthread_attr_t attributes;
    pthread_t thread;
    void *result = NULL;
    CHECK(pthread_attr_init(&attributes));
    CHECK(pthread_attr_setstacksize(&attributes, 128 << 10));
    CHECK(pthread_create(&thread, &attributes, wait_in_driver, NULL));
    CHECK(pthread_join(thread, &result));
    FACT("cancelled", result == PTHREAD_CANCELED);
}

int main(int argc, char **argv) {
    static const struct scenario scenarios[] = {{"thread", on_thread},
                                                {"coroutine", on_coroutine},
                                                {"coroutine-in-array", on_coroutine_in_array},
                                                {"cancelled", cancelled},
                                                {0}};
    return run_scenario(scenarios, argc, argv);
}
