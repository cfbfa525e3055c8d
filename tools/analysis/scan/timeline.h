// Cuts a process's time into segments that follow each other with no gap, by what held it up.
#ifndef GPUI_ANALYSIS_SCAN_TIMELINE_H
#define GPUI_ANALYSIS_SCAN_TIMELINE_H

#include "tools/analysis/scan/backlog.h"
#include "tools/analysis/scan/profile.h"
#include "tools/analysis/scan/stalls.h"

enum gpui_segment_kind {
    GPUI_SEGMENT_KERNEL,    // or a graph
    GPUI_SEGMENT_COPY,      // or a memset
    GPUI_SEGMENT_QUEUED,    // work is submitted and unblocked, and none runs
    GPUI_SEGMENT_HOST,      // the GPU has nothing from this process
    GPUI_SEGMENT_WAIT,      // with no GPU times: a call waits for the GPU
    GPUI_SEGMENT_EXCHANGE,  // only a kernel of NCCL's runs; or, from an overlay, an MPI call
    GPUI_SEGMENT_PEER_WAIT, // from an overlay: the part of that until the last rank came
    // Out of order, and no part of the whole: queued on one GPU, while another had the process's
    // work.
    GPUI_SEGMENT_HIDDEN,
};

struct gpui_segment {
    enum gpui_segment_kind kind;
    enum gpui_kind work_kind; // KERNEL and COPY: what runs; otherwise what is next
    uint64_t start_ns;
    uint64_t end_ns;
    uint64_t device;
    uint64_t tid;        // HOST and WAIT: the thread that the GPU's next work waits for
    uint64_t in_call_ns; // HOST: how much of it that thread spent inside calls
    // HOST: inside a call that outlasts its own work, so that the moment of submission is unknown.
    // COPY: a kernel that does not need this copy is ready.
    bool maybe_queued;
    bool submitting; // HOST: inside the call that submits the next work
    bool in_mpi;
    bool is_summarised;        // it stands for many calls
    uint32_t submissions;      // with no GPU times: how many it has
    uint64_t submitted_ns;     // when the call for its work began; 0: not known
    struct gpui_stalls stalls; // before that call
    struct gpui_work
        work;        // as `work_kind`; a KERNEL is empty where earlier kernels cover all of it
    uint64_t buffer; // of the work's call
    uint64_t object; // the same, which tells one graph from another
    union {
        const struct gpui_fastest_time *fastest; // KERNEL: of such work
        uint64_t late;                           // PEER_WAIT: that rank's place in the job
    };
    struct gpui_backlog backlog; // WAIT
};

struct gpui_timeline;

// A coarse timeline is drawn from calls alone.
struct gpui_timeline *gpui_timeline_open(const struct gpui_profile *profile, bool coarse);

// A gpui_batch_producer of segments. After the last work or call comes a HOST segment that never
// ends. The reader may change a segment's kind, its times and its backlog to none.
size_t gpui_timeline_fill(void *source, void *segments, size_t room);

void gpui_timeline_close(struct gpui_timeline *timeline);

#endif
