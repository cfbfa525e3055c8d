// Ends, forks and spends its time in the ways that a trace must tell apart.
#include <pthread.h>
#include <signal.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "tests/e2e/programs/program.h"

enum {
    KERNELS = 5,
    POLLS = 25,
    STATUS = 7,
};

static struct gpu gpu;
static pthread_t main_thread;

static void work(void) {
    gpu = open_gpu(0);
    launch_and_wait(&gpu, KERNELS);
}

static void end_by(const char *how) {
    if (strcmp(how, "kill") == 0) {
        raise(SIGKILL);
    }
    if (strcmp(how, "quick_exit") == 0) {
        quick_exit(STATUS);
    }
    if (strcmp(how, "_exit") == 0) {
        _exit(STATUS);
    }
    exit(STATUS);
}

static void end(const char *how) {
    work();
    end_by(how);
}

static void end_after_query(const char *how) {
    gpu = open_gpu(0);
    launch(&gpu, 120000 * MS);
    REQUIRE(cuStreamQuery(gpu.stream) == CUDA_ERROR_NOT_READY);
    sim_sleep_until(sim_now_ns() + 100 * MS);
    end_by(how);
}

static void end_while_polling(const char *how) {
    gpu = open_gpu(0);
    launch(&gpu, 120000 * MS);
    uint64_t start_ns = sim_now_ns();
    for (int i = 0; i < POLLS; i++) {
        sim_sleep_until(sim_now_ns() + MS);
        REQUIRE(cuStreamQuery(gpu.stream) == CUDA_ERROR_NOT_READY);
    }
    FACT("delay_ns", sim_now_ns() - start_ns - POLLS * MS);
    end_by(how);
}

static void *outlive_main(void *unused) {
    CHECK(pthread_join(main_thread, NULL));
    work();
    FACT("worker_done", 1);
    return unused;
}

static void leave_main_thread(const char *task) {
    // Only an orderly exit writes this out.
    static char output[BUFSIZ];
    CHECK(setvbuf(stdout, output, _IOFBF, sizeof output));
    if (strcmp(task, "cuda") == 0) {
        work();
    }
    main_thread = pthread_self();
    pthread_t worker;
    CHECK(pthread_create(&worker, NULL, outlive_main, NULL));
    pthread_exit(NULL);
}

// None of these calls sleeps, so the driver has no cancellation point. Failed ones get a stack.
static void *call_while_cancelled(void *returned) {
    CHECK(cuCtxSetCurrent(gpu.context));
    CHECK(pthread_cancel(pthread_self()));
    CHECK(cuStreamQuery(gpu.stream));
    REQUIRE(cuMemFree_v2(1) != CUDA_SUCCESS);
    *(bool *)returned = true;
    pthread_testcancel();
    return NULL;
}

static void cancel_worker(const char *unused) {
    (void)unused;
    work();
    bool returned = false;
    void *result = NULL;
    pthread_t worker;
    CHECK(pthread_create(&worker, NULL, call_while_cancelled, &returned));
    CHECK(pthread_join(worker, &result));
    FACT("calls_returned", returned);
    FACT("cancelled", result == PTHREAD_CANCELED);
}

static void replace(const char *unused) {
    (void)unused;
    work();
    CHECK(execl("/proc/self/exe", "lifetime", "end", "exit", (char *)NULL));
}

static void hang(const char *unused) {
    (void)unused;
    work();
    launch(&gpu, 120000 * MS);
    CHECK(cuStreamSynchronize(gpu.stream));
}

static void hang_after_failed_exec(const char *unused) {
    gpu = open_gpu(0);
    REQUIRE(execl("/proc/self/missing", "missing", (char *)NULL) == -1);
    hang(unused);
}

static void leave_work_unfinished(const char *unused) {
    (void)unused;
    work();
    launch(&gpu, 120000 * MS);
}

static void fork_worker(const char *task) {
    work();
    pid_t child = fork();
    if (child == 0) {
        if (strcmp(task, "cuda") == 0) {
            launch_and_wait(&gpu, 2);
        }
        _exit(0);
    }
    int status = 0;
    REQUIRE(waitpid(child, &status, 0) == child && status == 0);
    FACT("child", child);
    launch_and_wait(&gpu, KERNELS);
}

static void *burn(void *unused) {
    pthread_setname_np(pthread_self(), "burner");
    while (sim_clock_ns(CLOCK_THREAD_CPUTIME_ID) < 200 * MS) {
    }
    // A thread's last moments can be seen only while it exists.
    sim_sleep_until(sim_now_ns() + 300 * MS);
    printf("%d 0\n", (int)syscall(SYS_gettid));
    return unused;
}

static void burn_in_threads(const char *unused) {
    (void)unused;
    work();
    sim_sleep_until(sim_now_ns() + 100 * MS);
    pthread_t threads[2];
    for (int i = 0; i < 2; i++) {
        CHECK(pthread_create(&threads[i], NULL, burn, NULL));
    }
    for (int i = 0; i < 2; i++) {
        CHECK(pthread_join(threads[i], NULL));
    }
    launch(&gpu, 200 * MS);
    CHECK(cuStreamSynchronize(gpu.stream));
}

int main(int argc, char **argv) {
    static const struct scenario scenarios[] = {
        {"end", end},
        {"end-after-query", end_after_query},
        {"end-while-polling", end_while_polling},
        {"leave-main-thread", leave_main_thread},
        {"cancel", cancel_worker},
        {"exec", replace},
        {"hang", hang},
        {"hang-after-failed-exec", hang_after_failed_exec},
        {"unfinished", leave_work_unfinished},
        {"fork", fork_worker},
        {"burn", burn_in_threads},
        {0},
    };
    return run_scenario(scenarios, argc, argv);
}
