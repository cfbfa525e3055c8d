// Fills the host with threads that sleep or wake every 50 to 100 ms, until its input is closed.
// usage: crowd PROCESSES THREADS_EACH asleep|waking
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    STACK_BYTES = 256 * 1024,
    SHORTEST_SLEEP_US = 50000,
};

static int waking;

static void *live(void *unused) {
    unsigned seed = (unsigned)gettid();
    while (waking) {
        usleep(SHORTEST_SLEEP_US + (unsigned)rand_r(&seed) % SHORTEST_SLEEP_US);
    }
    pause();
    return unused;
}

// Writes a dot when all its threads exist.
static int be_a_process(long threads) {
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    int failed = 0;
    for (long i = 0; i < threads && !failed; i++) {
        pthread_t thread;
        failed = pthread_create(&thread, &attributes, live, NULL);
    }
    char byte = failed ? '!' : '.';
    return write(STDOUT_FILENO, &byte, 1) != 1 || read(STDIN_FILENO, &byte, 1) < 0;
}

int main(int argc, char **argv) {
    if (argc != 4) {
        fputs("usage: crowd PROCESSES THREADS_EACH asleep|waking\n", stderr);
        return 2;
    }
    waking = strcmp(argv[3], "waking") == 0;
    for (long left = strtol(argv[1], NULL, 10); left > 0; left--) {
        pid_t child = fork();
        if (child == 0) {
            _exit(be_a_process(strtol(argv[2], NULL, 10)));
        }
        if (child < 0 && write(STDOUT_FILENO, "!", 1) != 1) {
            return 1;
        }
    }
    while (wait(NULL) > 0) {
    }
    return 0;
}
