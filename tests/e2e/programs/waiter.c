// Jobs whose steps each begin with a wait for something outside the GPU.
#include <arpa/inet.h>
#include <sched.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "tests/e2e/programs/program.h"

#define RUN_NS (1200 * MS)
#define LOAD_NS (10 * MS)

static void run_steps(void (*await_input)(int), int descriptor) {
    struct gpu gpu = open_gpu(0);
    for (uint64_t end_ns = sim_now_ns() + RUN_NS; sim_now_ns() < end_ns;) {
        await_input(descriptor);
        launch(&gpu, MS);
        launch_and_wait(&gpu, 2);
    }
}

static void ask(int peer) {
    char byte = 0;
    REQUIRE(write(peer, &byte, 1) == 1 && read(peer, &byte, 1) == 1);
}

static void accept_and_close(int listener) {
    CHECK(close(accept(listener, NULL, NULL)));
}

// Mostly short pauses and a few long ones, in an order that does not repeat.
static void await_arrival(int unused) {
    static uint64_t state = 1;
    (void)unused;
    state = state * UINT64_C(6364136223846793005) + 1;
    uint64_t draw = state >> 61;
    sim_sleep_until(sim_now_ns() + (1 + draw * draw) * MS / 2);
}

static void load_on_request(int job, const char *core) {
    cpu_set_t cores;
    CPU_ZERO(&cores);
    CPU_SET(strtoul(core, NULL, 10), &cores);
    CHECK(sched_setaffinity(0, sizeof cores, &cores));
    for (char byte; read(job, &byte, 1) == 1; REQUIRE(write(job, &byte, 1) == 1)) {
        uint64_t end_ns = sim_clock_ns(CLOCK_THREAD_CPUTIME_ID) + LOAD_NS;
        while (sim_clock_ns(CLOCK_THREAD_CPUTIME_ID) < end_ns) {
        }
    }
}

static void wait_for_worker(const char *core) {
    int ends[2];
    CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, ends));
    pid_t worker = fork();
    CHECK(close(ends[worker != 0]));
    if (worker == 0) {
        load_on_request(ends[1], core);
        _exit(0);
    }
    run_steps(ask, ends[0]);
    CHECK(close(ends[0]));
    REQUIRE(waitpid(worker, NULL, 0) == worker);
}

static struct sockaddr_in loopback(const char *port) {
    return (struct sockaddr_in){.sin_family = AF_INET,
                                .sin_port = htons((uint16_t)strtoul(port, NULL, 10)),
                                .sin_addr = {htonl(INADDR_LOOPBACK)}};
}

static void wait_as_client(const char *port) {
    struct sockaddr_in address = loopback(port);
    int server = socket(AF_INET, SOCK_STREAM, 0);
    REQUIRE(server >= 0 && connect(server, (struct sockaddr *)&address, sizeof address) == 0);
    run_steps(ask, server);
}

static int listen_and_tell(void) {
    struct sockaddr_in address = loopback("0");
    socklen_t size = sizeof address;
    int listener = socket(AF_INET, SOCK_STREAM, 0);
    REQUIRE(listener >= 0 && bind(listener, (struct sockaddr *)&address, size) == 0);
    CHECK(listen(listener, 1));
    CHECK(getsockname(listener, (struct sockaddr *)&address, &size));
    FACT("port", ntohs(address.sin_port));
    return listener;
}

static void wait_on_accepted(const char *unused) {
    (void)unused;
    run_steps(ask, accept(listen_and_tell(), NULL, NULL));
}

static void wait_on_listener(const char *unused) {
    (void)unused;
    run_steps(accept_and_close, listen_and_tell());
}

static void wait_for_arrivals(const char *unused) {
    (void)unused;
    run_steps(await_arrival, -1);
}

static void read_one(int input) {
    char byte = 0;
    REQUIRE(read(input, &byte, 1) == 1);
}

// The child is busy throughout and feeds it nothing, as one that evaluates or compresses.
static void wait_for_input(const char *unused) {
    (void)unused;
    pid_t parent = getpid();
    if (fork() == 0) {
        for (uint64_t end_ns = sim_now_ns() + RUN_NS;
             getppid() == parent && sim_now_ns() < end_ns;) {
        }
        _exit(0);
    }
    run_steps(read_one, STDIN_FILENO);
}

int main(int argc, char **argv) {
    static const struct scenario scenarios[] = {
        {"worker", wait_for_worker},
        {"client", wait_as_client},
        {"accepted", wait_on_accepted},
        {"listener", wait_on_listener},
        {"arrivals", wait_for_arrivals},
        {"input", wait_for_input},
        {0},
    };
    return run_scenario(scenarios, argc, argv);
}
