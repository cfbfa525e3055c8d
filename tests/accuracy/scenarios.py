"""What is staged, and the right answer to each. Scenarios with one victim share its baseline."""

import shlex

from tests.accuracy.scenario import Job, cause, on, scenario, traced
from tests.gpu.test_caffe import CAFFE, SOLVER

# Victims.
KERNELS = Job("c", "--kernels 40 --kernel-us 50", "home")
LONG_KERNELS = Job("c", "--kernels 3 --kernel-us 20000", "home")
STREAMS = Job("c", "--threads 2 --streams 2 --kernels 20 --kernel-us 300", "both")
UPLOADS = Job("c", "--uploads 2", "home")
ALLOCATIONS = Job("c", "--mallocs 8 --pins 1 --kernels 1 --kernel-us 20", "home")
HOST_WORK = Job("c", "--host-us 4000 --kernels 1", "home")
LOADER_THREAD = Job("c", "--host-us 4000 --loader-core {second} --kernels 10", "home")
DIRECT_READS = Job("c", "--direct-mib 8 --file {disk} --kernels 1", "home")
CACHED_READS = Job("c", "--cached-mib 16 --file {cached} --kernels 1", "home")
FETCHES = Job("c", "--fetch-kib 512 --port {port} --kernels 1", "home")
MEMCPY = Job("c", "--memcpy-mib 128 --kernels 1", "home")
MIXED = Job(
    "c",
    "--host-us 6000 --direct-mib 8 --file {disk} --kernels 16 --kernel-us 500 --downloads 6",
    "home",
)
TRAINING = Job("torch", "train", "both")
LOADER = Job("torch", "loader --rounds 250 --worker-cores {workers}", "both")
DISK_LOADER = Job("torch", "loader --direct-mib 8 --file {disk} --worker-cores {workers}", "both")
GRAPH = Job("torch", "graph", "both")
INFERENCE = Job("torch", "infer --rounds 150", "home")
SERVER = Job("torch", "serve --gap-ms 12", "both")
MATH_WORKER = Job("torch", "threads", "all", math_threads=0)
ZERO_PRODUCTS = Job("torch", "multiply --scale 0", "both")
CAFFE_TRAINING = Job("caffe", shlex.join([CAFFE, SOLVER]), "home")

# Neighbours.
GPU_HOG = Job("c", "--kernels 20 --kernel-us 500", "far")
UPLOADER = Job("c", "--uploads 4", "farther")
DOWNLOADER = Job("c", "--downloads 6", "farther")
ALLOCATOR = Job("c", "--mallocs 8", "far")
IDLE_CONTEXT = Job("c", "--pause-ms 20", "far")
SPINNER = Job("hog", "--host-us 500", "home")
DECOY = on("farthest", SPINNER)
READERS = Job("hog", "--direct-mib 8 --file {disk} --threads 4", "farthest")
STREAMERS = Job("hog", "--memcpy-mib 64 --threads 13", "crowd")
EVICTOR = Job("hog", "--evict {cached}", "far")
CLIENTS = Job("hog", "--fetch-kib 512 --port {port} --threads 3", "far")
# Kept off the GPU, so that the cores are all that they take.
SIBLING = MATH_WORKER.plus("--device cpu")
PHASES = "--on-ms 600 --off-ms 400"

GPU_TURNS = cause("gpu-time-slice", GPU_HOG)
TRACED_GPU_TURNS = cause("gpu-time-slice", traced(GPU_HOG))
CORE_TURNS = cause("cpu-wait", SPINNER)
BUSY_DISK = cause("disk-wait", READERS)
MORE_WORK = cause("more-work")

SCENARIOS = [
    scenario("gpu-untraced", KERNELS, GPU_TURNS, advice=True),
    scenario("more-kernels", KERNELS, MORE_WORK, change="--kernels 70"),
    scenario("longer-kernels", KERNELS, MORE_WORK, change="--kernel-us 90", beside=DECOY),
    scenario("control-copier", KERNELS, beside=traced(UPLOADER)),
    scenario("control-disk-readers", KERNELS, beside=READERS),
    scenario("gpu-part-time-rival", KERNELS,
             cause("gpu-time-slice", GPU_HOG.plus("--kernels 3 --pause-ms 3")), beside=UPLOADER,
             late=True),
    scenario("two-gpu-more-work", KERNELS, TRACED_GPU_TURNS, MORE_WORK, change="--kernel-us 100",
             late=True),

    scenario("gpu-long-kernels", LONG_KERNELS, TRACED_GPU_TURNS),
    scenario("control-hog-on-core", LONG_KERNELS, beside=SPINNER),
    scenario("gpu-long-untraced", LONG_KERNELS, GPU_TURNS, beside=IDLE_CONTEXT, late=True),

    scenario("gpu-streams-threads", STREAMS, TRACED_GPU_TURNS),

    scenario("copy-traced", UPLOADS, cause("copy-contention", traced(UPLOADER))),
    scenario("copy-untraced", UPLOADS, cause("copy-contention", UPLOADER)),
    scenario("control-kernels", UPLOADS, beside=traced(GPU_HOG)),
    scenario("control-copies-idle-context", UPLOADS, beside=IDLE_CONTEXT, late=True),

    scenario("driver-traced", ALLOCATIONS, cause("driver-lock", traced(ALLOCATOR))),
    scenario("driver-untraced", ALLOCATIONS, cause("driver-lock", ALLOCATOR.plus("--pins 1"))),

    scenario("cpu-hog", HOST_WORK, CORE_TURNS, beside=DECOY, advice=True),
    scenario("cpu-forked-workers", HOST_WORK, cause("cpu-wait", SPINNER.plus("--forks 3"))),
    scenario("cpu-brief-children", HOST_WORK,
             cause("cpu-wait", SPINNER.plus("--forks 2 --life-ms 40")), late=True),
    scenario("cpu-come-and-go", HOST_WORK,
             cause("cpu-wait", SPINNER.plus(f"--threads 2 {PHASES}")), beside=DECOY, seconds=3),
    scenario("control-far-spinner", HOST_WORK, beside=DECOY),
    scenario("more-host-work", HOST_WORK, MORE_WORK, change="--host-us 7000", beside=DECOY,
             late=True),

    scenario("cpu-loader-thread", LOADER_THREAD, cause("cpu-wait", on("second", SPINNER)),
             beside=DECOY),
    scenario("disk-direct", DIRECT_READS, BUSY_DISK, advice=True),
    scenario("memory-evicted-cache", CACHED_READS, cause("memory-pressure", EVICTOR)),
    scenario("network-server", FETCHES, cause("network-wait", CLIENTS)),
    scenario("memory-streaming", MEMCPY, cause("memory-bandwidth", STREAMERS),
             beside=on("aside", SPINNER)),

    scenario("two-gpu-disk", MIXED, GPU_TURNS, BUSY_DISK),
    scenario("two-cpu-disk", MIXED, cause("cpu-wait", SPINNER.plus("--threads 2")), BUSY_DISK),
    scenario("two-gpu-copy", MIXED, TRACED_GPU_TURNS, cause("copy-contention", traced(DOWNLOADER))),
    scenario("two-copy-disk", MIXED, cause("copy-contention", traced(DOWNLOADER)), BUSY_DISK,
             late=True),

    scenario("torch-gpu-traced", TRAINING, TRACED_GPU_TURNS),
    scenario("torch-gpu-two-culprits", TRAINING,
             cause("gpu-time-slice", traced(GPU_HOG), traced(on("farther", GPU_HOG)))),
    scenario("torch-gpu-come-and-go", TRAINING, cause("gpu-time-slice", GPU_HOG.plus(PHASES)),
             seconds=3, late=True),
    scenario("torch-control-idle-context", TRAINING, beside=IDLE_CONTEXT),
    scenario("torch-gpu-torch", TRAINING, cause("gpu-time-slice", on("workers", GRAPH)), late=True),
    scenario("torch-cpu-training", TRAINING,
             cause("cpu-wait", on("both", SPINNER.plus("--threads 4"))), beside=DECOY, late=True),

    scenario("torch-cpu-loader-workers", LOADER,
             cause("cpu-wait", on("workers", SPINNER.plus("--threads 4"))), beside=DECOY),
    scenario("torch-control-loader", LOADER, beside=DECOY),
    scenario("torch-narrow-affinity", LOADER, cause("narrow-affinity"),
             change="--worker-cores {home},{home}", late=True),

    scenario("torch-disk-loader", DISK_LOADER, cause("disk-wait", READERS.plus("--threads 6"))),

    scenario("torch-gpu-graph", GRAPH, GPU_TURNS),
    scenario("torch-control-memory-hogs", GRAPH, beside=on("many", STREAMERS.plus("--threads 10"))),
    scenario("torch-control-copier", GRAPH, beside=UPLOADER, late=True),

    scenario("torch-cpu-inference", INFERENCE, cause("cpu-wait", SPINNER.plus("--threads 2")),
             beside=IDLE_CONTEXT, late=True),
    scenario("torch-two-cpu-gpu", INFERENCE, CORE_TURNS, TRACED_GPU_TURNS),
    scenario("torch-more-host-work", INFERENCE, MORE_WORK, change="--rounds 400", late=True),

    scenario("torch-gpu-server", SERVER, TRACED_GPU_TURNS, seconds=3),
    scenario("torch-control-server-load", SERVER, change="--gap-ms 7", beside=DECOY, seconds=3),
    scenario("torch-cpu-server", SERVER, cause("cpu-wait", on("both", SPINNER.plus("--threads 8"))),
             seconds=3, late=True),

    scenario("torch-cpu-math-threads", MATH_WORKER, cause("cpu-wait", SIBLING, SIBLING, SIBLING),
             advice=True),
]

if CAFFE and SOLVER:
    SCENARIOS += [
        scenario("caffe-gpu", CAFFE_TRAINING, GPU_TURNS),
        scenario("caffe-cpu", CAFFE_TRAINING, CORE_TURNS),
        scenario("caffe-control", CAFFE_TRAINING, beside=DECOY),
    ]

# Last, because it leaves the card hot.
SCENARIOS.append(
    scenario("torch-throttle", ZERO_PRODUCTS, cause("gpu-throttle"), change="--scale 1", seconds=3)
)
