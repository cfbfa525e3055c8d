// A rank of data-parallel training, whose gradients cross through the host and MPI. Each rank
// prints its own timings as a line of JSON. The GPU does little, so that ranks can share one.
#include <condition_variable>
#include <mpi.h>
#include <mutex>
#include <sched.h>
#include <thread>
#include <vector>

#include "staging.h"

namespace {

using Options = std::map<std::string, long>;

Options parse_options(int count, char **arguments) {
    Options options = {
        {"--steps", 100},         {"--loaders", 4},
        {"--load-us", 3000}, // of each loader, for a batch
        {"--prefetch", 0},   // 1: the loaders work beside the step, not before it
        {"--host-us", 1000},      {"--late-us", 0}, // more host work for the last rank
        {"--gradient-kib", 4096},
    };
    for (int i = 1; i < count; i += 2) {
        if (i + 1 == count || !options.count(arguments[i])) {
            fprintf(stderr, "'%s' is not known, or has no value\n", arguments[i]);
            exit(2);
        }
        options[arguments[i]] = atol(arguments[i + 1]);
    }
    return options;
}

// Counts the thread's time on a core, so that waiting for one makes it longer.
void compute(long length_us) {
    double end = now_seconds(CLOCK_THREAD_CPUTIME_ID) + length_us * 1e-6;
    while (now_seconds(CLOCK_THREAD_CPUTIME_ID) < end) {
        volatile unsigned value = 1;
        for (int i = 0; i < 5000; i++) {
            value = value * 3 + 1;
        }
    }
}

// Threads that each prepare a part of every batch.
class Loaders {
  public:
    Loaders(long count, long length_us) {
        for (long i = 0; i < count; i++) {
            threads_.emplace_back([this, length_us] { serve(length_us); });
        }
    }

    ~Loaders() {
        std::unique_lock<std::mutex> lock(mutex_);
        ended_ = true;
        lock.unlock();
        ordered_.notify_all();
        for (std::thread &thread : threads_) {
            thread.join();
        }
    }

    void order() {
        std::unique_lock<std::mutex> lock(mutex_);
        batch_++;
        missing_ = threads_.size();
        lock.unlock();
        ordered_.notify_all();
    }

    void wait() {
        std::unique_lock<std::mutex> lock(mutex_);
        loaded_.wait(lock, [this] { return missing_ == 0; });
    }

  private:
    void serve(long length_us) {
        std::unique_lock<std::mutex> lock(mutex_);
        for (long done = 0;; done++) {
            ordered_.wait(lock, [&] { return ended_ || batch_ > done; });
            if (ended_) {
                return;
            }
            lock.unlock();
            compute(length_us);
            lock.lock();
            if (--missing_ == 0) {
                loaded_.notify_one();
            }
        }
    }

    std::mutex mutex_;
    std::condition_variable ordered_, loaded_;
    long batch_ = 0;
    size_t missing_ = 0;
    bool ended_ = false;
    std::vector<std::thread> threads_;
};

std::string allowed_cores() {
    cpu_set_t cores;
    CPU_ZERO(&cores);
    sched_getaffinity(0, sizeof cores, &cores);
    std::string list;
    for (int core = 0; core < CPU_SETSIZE; core++) {
        if (CPU_ISSET(core, &cores)) {
            list += (list.empty() ? "" : ", ") + std::to_string(core);
        }
    }
    return list;
}

// Ranks on one host share a clock, so the wait for the last one is known with no barrier.
double mean_wait_seconds(const std::vector<double> &arrivals) {
    std::vector<double> last(arrivals.size());
    MPI_Allreduce(arrivals.data(), last.data(), last.size(), MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    double total = 0;
    for (size_t i = 0; i < last.size(); i++) {
        total += last[i] - arrivals[i];
    }
    return total / last.size();
}

void train(const Options &options, int rank, int ranks) {
    long steps = options.at("--steps");
    long host_us = options.at("--host-us") + (rank == ranks - 1 ? options.at("--late-us") : 0);
    size_t bytes = options.at("--gradient-kib") << 10;
    void *out = device_memory(sizeof(unsigned));
    void *gradients = device_memory(bytes);
    void *own = pinned_memory(bytes);
    void *summed = pinned_memory(bytes);
    CHECK(cudaMemset(gradients, 0, bytes));
    Loaders loaders(options.at("--loaders"), options.at("--load-us"));
    Stopwatch watch;
    std::vector<double> arrivals;
    for (long step = -kWarmUpSteps; step < steps; step++) {
        if (step == 0) {
            watch.restart();
            arrivals.clear();
        }
        loaders.order();
        if (!options.at("--prefetch")) {
            loaders.wait();
            watch.lap("load");
        }
        compute(host_us);
        watch.lap("host");
        launch_work(out, 100);
        CHECK(cudaMemcpy(own, gradients, bytes, cudaMemcpyDeviceToHost));
        watch.lap("gpu");
        arrivals.push_back(now_seconds());
        MPI_Allreduce(own, summed, bytes / sizeof(float), MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD);
        watch.lap("allreduce");
        CHECK(cudaMemcpy(gradients, summed, bytes, cudaMemcpyHostToDevice));
        watch.lap("gpu");
        loaders.wait();
        watch.lap("load");
    }
    printf("{\"pid\": %d, \"rank\": %d, \"steps\": %ld, \"cores\": [%s], %s, %s}\n", getpid(), rank,
           kWarmUpSteps + steps, allowed_cores().c_str(), watch.means(steps).c_str(),
           Stopwatch::member("peer_wait", mean_wait_seconds(arrivals)).c_str());
    fflush(stdout);
}

} // namespace

int main(int count, char **arguments) {
    alarm(kHungAfterSeconds);
    Options options = parse_options(count, arguments);
    int provided = 0, rank = 0, ranks = 0;
    MPI_Init_thread(&count, &arguments, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    train(options, rank, ranks);
    MPI_Finalize();
}
