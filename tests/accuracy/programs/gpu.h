// The GPU's part of a step. Any failure ends the program.
#ifndef ACCURACY_GPU_H
#define ACCURACY_GPU_H

#ifdef __cplusplus
extern "C" {
#endif

// What one step does, in this order, before it waits for its streams.
struct gpu_work {
    long mallocs; // each with its free
    long pins;    // each with its unpinning
    long uploads;
    long kernels; // dealt to the streams in turn
    long downloads;
    long kernel_us;
    long streams;
};

// One thread's streams and buffers, which last as long as the process.
struct gpu_worker;

struct gpu_worker *open_gpu_worker(const struct gpu_work *work);
void do_gpu_work(struct gpu_worker *worker);

#ifdef __cplusplus
}
#endif

#endif
