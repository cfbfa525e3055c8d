// Keeps the GPU busy until it is killed, or for very many kernels.
//
// usage: endurance soak KERNELS
//        endurance unsynced|one-behind|hang|after-short KERNEL_US TALLY_FILE
#include <cstdint>
#include <fcntl.h>
#include <sys/mman.h>

#include "staging.h"

// Of the calls that have returned. It is kept in a file, which outlives a kill.
struct Tally {
    volatile uint64_t launches;
    volatile uint64_t syncs;
};

static Tally *map_tally(const char *path) {
    int file = open(path, O_RDWR | O_CREAT | O_TRUNC, 0600);
    void *tally = MAP_FAILED;
    if (file >= 0 && ftruncate(file, sizeof(Tally)) == 0) {
        tally = mmap(nullptr, sizeof(Tally), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    }
    if (tally == MAP_FAILED) {
        perror(path);
        _exit(1);
    }
    return static_cast<Tally *>(tally);
}

static void run_until_killed(const std::string &mode, unsigned kernel_us, Tally *tally) {
    alarm(kHungAfterSeconds);
    double started = now_seconds();
    void *out = device_memory(sizeof(unsigned));
    cudaEvent_t events[2] = {};
    for (cudaEvent_t &event : events) {
        CHECK(cudaEventCreateWithFlags(&event, cudaEventDisableTiming));
    }
    // CUPTI's buffers grow to their largest for these.
    uint64_t short_kernels = mode == "after-short" ? 20000 : 0;
    for (uint64_t i = 0;; i++) {
        launch_work(out, i < short_kernels ? 0 : kernel_us);
        tally->launches = i + 1;
        if (i == 0) {
            printf("%.6f\n", started);
            fflush(stdout);
        }
        if (mode == "after-short" && i == short_kernels + 40) {
            CHECK(cudaStreamSynchronize(nullptr));
            return;
        } else if (mode == "hang") {
            CHECK(cudaStreamSynchronize(nullptr));
            tally->syncs = i + 1;
        } else if (mode == "one-behind") {
            CHECK(cudaEventRecord(events[i % 2]));
            if (i > 0) {
                CHECK(cudaEventSynchronize(events[(i - 1) % 2]));
                tally->syncs = i;
            }
        }
    }
}

static long resident_bytes() {
    long pages = 0;
    FILE *file = fopen("/proc/self/statm", "r");
    if (!file || fscanf(file, "%*d %ld", &pages) != 1) {
        _exit(1);
    }
    fclose(file);
    return pages * sysconf(_SC_PAGESIZE);
}

// Prints its resident bytes after each tenth.
static void soak(long kernels) {
    void *out = device_memory(sizeof(unsigned));
    for (long done = 1; done <= kernels; done++) {
        launch_work(out, 0);
        if (done % 1000 == 0) {
            CHECK(cudaStreamSynchronize(nullptr));
        }
        if (done % (kernels / 10) == 0) {
            printf("%ld\n", resident_bytes());
        }
    }
}

int main(int count, char **words) {
    if (count == 3) {
        soak(atol(words[2]));
    } else if (count == 4) {
        run_until_killed(words[1], atoi(words[2]), map_tally(words[3]));
    } else {
        return 2;
    }
}
