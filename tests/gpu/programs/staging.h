// What the programs that time themselves have in common.
#pragma once

#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <cuda_runtime.h>
#include <map>
#include <string>
#include <unistd.h>

constexpr int kWarmUpSteps = 5;
constexpr unsigned kHungAfterSeconds = 30;

#define CHECK(call) check_result((call), #call)

inline void check_result(cudaError_t result, const char *call) {
    if (result != cudaSuccess) {
        fprintf(stderr, "%s: %s\n", call, cudaGetErrorString(result));
        _exit(1);
    }
}

inline double now_seconds(clockid_t clock = CLOCK_MONOTONIC) {
    timespec now = {};
    clock_gettime(clock, &now);
    return now.tv_sec + now.tv_nsec * 1e-9;
}

// Sums the time of each part of a step.
class Stopwatch {
  public:
    void restart() {
        totals_.clear();
        started_ = last_ = now_seconds();
    }

    void lap(const std::string &part) {
        double now = now_seconds();
        totals_[part] += now - last_;
        last_ = now;
    }

    // The means for a step, as members of a JSON object.
    std::string means(long steps) const {
        std::string text = member("step", (last_ - started_) / steps);
        for (const auto &total : totals_) {
            text += ", " + member(total.first, total.second / steps);
        }
        return text;
    }

    static std::string member(const std::string &part, double seconds) {
        char text[128];
        snprintf(text, sizeof text, "\"%s_seconds\": %.9f", part.c_str(), seconds);
        return text;
    }

  private:
    std::map<std::string, double> totals_;
    double started_ = now_seconds();
    double last_ = started_;
};

// Work is counted in dependent operations, not in time, so that an interruption delays it.
__global__ void iterate(unsigned *out, unsigned rounds) {
    unsigned value = threadIdx.x;
    for (unsigned left = rounds; left > 0; left--) {
        value = value * value + left;
        value = value * value + left;
        value = value * value + left;
    }
    *out = value;
}

inline void launch_work(void *out, unsigned length_us, cudaStream_t stream = nullptr) {
    constexpr unsigned kRoundsPerUs = 145; // on an H100
    iterate<<<1, 32, 0, stream>>>(static_cast<unsigned *>(out), length_us * kRoundsPerUs);
    CHECK(cudaGetLastError());
}

inline void *device_memory(size_t bytes) {
    void *memory = nullptr;
    CHECK(cudaMalloc(&memory, bytes));
    return memory;
}

inline void *pinned_memory(size_t bytes) {
    void *memory = nullptr;
    CHECK(cudaMallocHost(&memory, bytes));
    return memory;
}
