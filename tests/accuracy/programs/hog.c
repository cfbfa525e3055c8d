// A neighbour with no CUDA, which repeats host work in threads or in children until it is killed.
// It says "ready" once all of them are at it.
#include <fcntl.h>
#include <semaphore.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/accuracy/programs/options.h"
#include "tests/accuracy/programs/work.h"

static struct host_work work;
static long threads = 1;
static long forks;   // if given, this many children work, and the parent only waits
static long life_ms; // after which a child ends, and another takes its place
static long on_ms, off_ms;
static const char *evicted_file;

static sem_t *started;

static const struct option_row option_rows[] = {
    {"--host-us", &work.host_us, NULL},
    {"--memcpy-mib", &work.memcpy_mib, NULL},
    {"--direct-mib", &work.direct_mib, NULL},
    {"--file", NULL, &work.file},
    {"--fetch-kib", &work.fetch_kib, NULL},
    {"--port", &work.port, NULL},
    {"--evict", NULL, &evicted_file},
    {"--threads", &threads, NULL},
    {"--forks", &forks, NULL},
    {"--life-ms", &life_ms, NULL},
    {"--on-ms", &on_ms, NULL},
    {"--off-ms", &off_ms, NULL},
    {NULL, NULL, NULL},
};

static void evict(void) {
    int file = open(evicted_file, O_RDONLY);
    require(file >= 0, "open");
    posix_fadvise(file, 0, 0, POSIX_FADV_DONTNEED);
    close(file);
    sleep_until(now_ns() + NS_PER_MS);
}

static void *keep_working(void *unused) {
    struct host_worker worker;
    open_host_worker(&worker, &work);
    sem_post(started);
    int64_t end_ns = life_ms ? now_ns() + life_ms * NS_PER_MS : INT64_MAX;
    while (now_ns() < end_ns) {
        sit_out_off_phase(on_ms, off_ms);
        do_host_work(&worker);
        if (evicted_file) {
            evict();
        }
    }
    return unused;
}

static void start_child(void) {
    pid_t parent = getpid();
    pid_t child = fork();
    require(child >= 0, "fork");
    if (child == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        if (getppid() == parent) {
            keep_working(NULL);
        }
        _exit(0);
    }
}

int main(int argc, char **argv) {
    parse_options(argc, argv, option_rows);
    started =
        mmap(NULL, sizeof *started, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    require(started != MAP_FAILED && sem_init(started, 1, 0) == 0, "a shared semaphore");
    long workers = forks ? forks : threads;
    for (long i = 0; i < workers; i++) {
        if (forks) {
            start_child();
        } else {
            start_thread(keep_working, NULL);
        }
    }
    for (long waiting = workers; waiting > 0;) {
        waiting -= sem_wait(started) == 0;
    }
    announce("ready");
    for (int status = 0;;) {
        if (forks) {
            require(wait(&status) > 0 && status == 0, "a child failed");
            start_child();
        } else {
            pause();
        }
    }
}
