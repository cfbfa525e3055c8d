// Makes MPI's wrapped calls on three ranks, and checks what each gives. It is also built as a
// plugin, which brings its MPI along.
#include <mpi.h>

#include "tests/e2e/programs/program.h"

#define WORLD MPI_COMM_WORLD

enum {
    RANKS = 3,
    RANK_SUM = 3,
    TAG = 7,
    LATE_STEPS = 50,
};

void plugin_run(void);

static int rank, next, previous;
static const int ones[RANKS] = {1, 1, 1}, backwards[RANKS] = {2, 1, 0};

static void start(bool with_cuda) {
    int size = 0;
    CHECK(MPI_Init(NULL, NULL));
    CHECK(MPI_Comm_rank(WORLD, &rank));
    CHECK(MPI_Comm_size(WORLD, &size));
    next = (rank + 1) % size;
    previous = (rank + size - 1) % size;
    CHECK(with_cuda ? cuInit(0) : CUDA_SUCCESS);
}

static bool holds(const int *values, int first, int second, int third) {
    return values[0] == first && values[1] == second && values[2] == third;
}

static void collectives(void) {
    int own[RANKS] = {10 * rank, 10 * rank + 1, 10 * rank + 2}, got[RANKS] = {0};
    const int offsets[RANKS] = {0, sizeof(int), 2 * sizeof(int)};
    const MPI_Datatype types[RANKS] = {MPI_INT, MPI_INT, MPI_INT};
    CHECK(MPI_Barrier(WORLD));
    CHECK(MPI_Allreduce(own, got, RANKS, MPI_INT, MPI_SUM, WORLD));
    REQUIRE(holds(got, 30, 33, 36));
    CHECK(MPI_Allgather(own, 1, MPI_INT, got, 1, MPI_INT, WORLD));
    REQUIRE(holds(got, 0, 10, 20));
    CHECK(MPI_Allgatherv(own, 1, MPI_INT, got, ones, backwards, MPI_INT, WORLD));
    REQUIRE(holds(got, 20, 10, 0));
    CHECK(MPI_Alltoall(own, 1, MPI_INT, got, 1, MPI_INT, WORLD));
    REQUIRE(holds(got, rank, 10 + rank, 20 + rank));
    CHECK(MPI_Alltoallv(own, ones, backwards, MPI_INT, got, ones, backwards, MPI_INT, WORLD));
    REQUIRE(holds(got, 22 - rank, 12 - rank, 2 - rank));
    CHECK(MPI_Alltoallw(own, ones, offsets, types, got, ones, offsets, types, WORLD));
    REQUIRE(holds(got, rank, 10 + rank, 20 + rank));
    CHECK(MPI_Reduce_scatter(own, got, ones, MPI_INT, MPI_SUM, WORLD));
    REQUIRE(got[0] == 30 + 3 * rank);
    CHECK(MPI_Reduce_scatter_block(own, got, 1, MPI_INT, MPI_MAX, WORLD));
    REQUIRE(got[0] == 20 + rank);
}

// Away from the root, the types that MPI ignores are null, and must not be asked about.
static void rooted(void) {
    bool is_root = rank == 1;
    MPI_Datatype at_root = is_root ? MPI_INT : MPI_DATATYPE_NULL;
    int own[RANKS] = {10 * rank, 10 * rank + 1, 10 * rank + 2}, got[RANKS] = {rank, rank, 0};
    CHECK(MPI_Bcast(got, 2, MPI_INT, 1, WORLD));
    REQUIRE(holds(got, 1, 1, 0));
    CHECK(MPI_Reduce(own, got, RANKS, MPI_INT, MPI_SUM, 1, WORLD));
    REQUIRE(!is_root || holds(got, 30, 33, 36));
    CHECK(MPI_Gather(own, 1, MPI_INT, got, 1, at_root, 1, WORLD));
    REQUIRE(!is_root || holds(got, 0, 10, 20));
    CHECK(MPI_Gatherv(own, 1, MPI_INT, got, ones, backwards, at_root, 1, WORLD));
    REQUIRE(!is_root || holds(got, 20, 10, 0));
    CHECK(MPI_Scatter(own, 1, at_root, got, 1, MPI_INT, 1, WORLD));
    REQUIRE(got[0] == 10 + rank);
    CHECK(MPI_Scatterv(own, ones, backwards, at_root, got, 1, MPI_INT, 1, WORLD));
    REQUIRE(got[0] == 12 - rank);
    CHECK(MPI_Scan(own, got, 1, MPI_INT, MPI_SUM, WORLD));
    REQUIRE(got[0] == 5 * rank * (rank + 1));
    CHECK(MPI_Exscan(own, got, 1, MPI_INT, MPI_SUM, WORLD));
    REQUIRE(rank == 0 || got[0] == 5 * rank * (rank - 1));
}

// The analyser's model of MPI knows few of the calls that start and end a request.
// NOLINTBEGIN(clang-analyzer-optin.mpi.MPI-Checker)
static void blocking_messages(void) {
    static char room[MPI_BSEND_OVERHEAD + 64];
    __typeof__(MPI_Send) *const sends[] = {MPI_Send, MPI_Ssend, MPI_Rsend};
    MPI_Status status;
    MPI_Request request;
    MPI_Message message;
    int got = -1;
    for (size_t i = 0; i < sizeof sends / sizeof *sends; i++, got = -1) {
        CHECK(MPI_Irecv(&got, 1, MPI_INT, previous, TAG, WORLD, &request));
        CHECK(MPI_Barrier(WORLD));
        CHECK(sends[i](&rank, 1, MPI_INT, next, TAG, WORLD));
        CHECK(MPI_Wait(&request, &status));
        REQUIRE(got == previous && status.MPI_SOURCE == previous);
    }
    CHECK(MPI_Buffer_attach(room, sizeof room));
    CHECK(MPI_Bsend(&rank, 1, MPI_INT, next, TAG, WORLD));
    CHECK(MPI_Probe(previous, MPI_ANY_TAG, WORLD, &status));
    REQUIRE(status.MPI_TAG == TAG);
    CHECK(MPI_Recv(&got, 1, MPI_INT, previous, TAG, WORLD, MPI_STATUS_IGNORE));
    REQUIRE(got == previous);
    CHECK(MPI_Isend(&next, 1, MPI_INT, next, TAG, WORLD, &request));
    CHECK(MPI_Mprobe(previous, TAG, WORLD, &message, &status));
    CHECK(MPI_Mrecv(&got, 1, MPI_INT, &message, &status));
    CHECK(MPI_Wait(&request, &status));
    REQUIRE(got == rank);
    CHECK(MPI_Sendrecv(&rank, 1, MPI_INT, previous, 8, &got, 1, MPI_INT, next, 8, WORLD, &status));
    REQUIRE(got == next && status.MPI_SOURCE == next && status.MPI_TAG == 8);
    CHECK(MPI_Sendrecv_replace(&got, 1, MPI_INT, next, 9, previous, 9, WORLD, &status));
    REQUIRE(got == rank && status.MPI_TAG == 9);
}

static void posted(void) {
    MPI_Request requests[4];
    MPI_Status statuses[4];
    int got = -1, sum = 0, from_root = rank, index = -1, count = 0;
    CHECK(MPI_Irecv(&got, 1, MPI_INT, previous, TAG, WORLD, &requests[0]));
    CHECK(MPI_Issend(&rank, 1, MPI_INT, next, TAG, WORLD, &requests[1]));
    CHECK(MPI_Ibcast(&from_root, 1, MPI_INT, 2, WORLD, &requests[2]));
    CHECK(MPI_Iallreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, WORLD, &requests[3]));
    CHECK(MPI_Waitall(4, requests, statuses));
    REQUIRE(got == previous && from_root == 2 && sum == RANK_SUM);
    CHECK(MPI_Ibarrier(WORLD, &requests[1]));
    CHECK(MPI_Waitany(2, requests, &index, statuses));
    REQUIRE(index == 1);
    CHECK(MPI_Recv_init(&got, 1, MPI_INT, next, TAG, WORLD, &requests[0]));
    CHECK(MPI_Send_init(&rank, 1, MPI_INT, previous, TAG, WORLD, &requests[1]));
    CHECK(MPI_Start(&requests[0]));
    CHECK(MPI_Startall(1, &requests[1]));
    CHECK(MPI_Waitsome(1, requests, &count, &index, statuses));
    REQUIRE(count == 1 && index == 0 && got == next);
    CHECK(MPI_Wait(&requests[1], statuses));
    CHECK(MPI_Request_free(&requests[0]));
    CHECK(MPI_Request_free(&requests[1]));
}

// Each kind of special argument has a size of its own, by which a test finds its call.
static void special_arguments(void) {
    int values[8] = {rank}, got[8] = {0};
    MPI_Status status;
    MPI_Request request;
    CHECK(MPI_Allreduce(MPI_IN_PLACE, values, 5, MPI_INT, MPI_SUM, WORLD));
    REQUIRE(values[0] == RANK_SUM);
    got[rank] = rank;
    CHECK(MPI_Allgather(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, got, 1, MPI_INT, WORLD));
    REQUIRE(holds(got, 0, 1, 2));
    CHECK(MPI_Sendrecv(values, 6, MPI_INT, MPI_PROC_NULL, TAG, got, 6, MPI_INT, MPI_PROC_NULL, TAG,
                       WORLD, &status));
    REQUIRE(status.MPI_SOURCE == MPI_PROC_NULL && holds(got, 0, 1, 2));
    CHECK(MPI_Isend(values, 7, MPI_INT, next, TAG, WORLD, &request));
    CHECK(MPI_Recv(got, 7, MPI_INT, MPI_ANY_SOURCE, TAG, WORLD, &status));
    CHECK(MPI_Wait(&request, MPI_STATUS_IGNORE));
    REQUIRE(status.MPI_SOURCE == previous && got[0] == RANK_SUM);
    CHECK(MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN));
    int class = 0;
    CHECK(MPI_Error_class(MPI_Ssend(values, 8, MPI_INT, RANKS, TAG, WORLD), &class));
    REQUIRE(class == MPI_ERR_RANK);
    CHECK(MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_ARE_FATAL));
}
// NOLINTEND(clang-analyzer-optin.mpi.MPI-Checker)

// With the next member. Gives the rank in the world of the one before.
static int pass_round(MPI_Comm communicator) {
    int own = 0, size = 0, value = rank;
    CHECK(MPI_Comm_rank(communicator, &own));
    CHECK(MPI_Comm_size(communicator, &size));
    CHECK(MPI_Sendrecv_replace(&value, 1, MPI_INT, (own + 1) % size, TAG, (own + size - 1) % size,
                               TAG, communicator, MPI_STATUS_IGNORE));
    CHECK(MPI_Barrier(communicator));
    return value;
}

static void communicators(void) {
    MPI_Comm made, between;
    CHECK(MPI_Comm_dup(WORLD, &made));
    REQUIRE(pass_round(made) == previous);
    CHECK(MPI_Comm_free(&made));
    REQUIRE(made == MPI_COMM_NULL);
    // This one is likely to get the handle of the last.
    CHECK(MPI_Comm_split(WORLD, 0, -rank, &made));
    REQUIRE(pass_round(made) == next);
    CHECK(MPI_Comm_disconnect(&made));
    CHECK(MPI_Comm_split(WORLD, rank == 1, rank, &made));
    REQUIRE(pass_round(made) == 2 - rank);
    CHECK(MPI_Intercomm_create(made, 0, WORLD, rank == 1 ? 0 : 1, TAG, &between));
    int sum = 0, value = rank;
    CHECK(MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, between));
    REQUIRE(sum == (rank == 1 ? 2 : 1));
    const int roots[RANKS] = {MPI_PROC_NULL, 1, MPI_ROOT};
    CHECK(MPI_Bcast(&value, 1, MPI_INT, roots[rank], between));
    REQUIRE(value == (rank == 0 ? 0 : 2));
    CHECK(MPI_Comm_free(&between));
    CHECK(MPI_Comm_free(&made));
}

// The argument is "no-cuda", or empty.
static void every_call(const char *argument) {
    start(!*argument);
    collectives();
    rooted();
    blocking_messages();
    posted();
    special_arguments();
    communicators();
    CHECK(MPI_Finalize());
    printf("{\"rank\": %d}\n", rank);
}

// Rank 1 sleeps before each of its messages to rank 0. The argument is "uneven", or empty.
static void late_message(const char *argument) {
    start(true);
    struct gpu gpu = open_gpu(rank);
    uint64_t arrivals_ns[LATE_STEPS], others_ns[LATE_STEPS], waited_ns = 0;
    CHECK(MPI_Barrier(WORLD));
    for (int i = 0, value = 0; i < LATE_STEPS; i++) {
        launch(&gpu, 2 * MS);
        CHECK(cuStreamSynchronize(gpu.stream));
        uint64_t sleep_ms = *argument ? 2 + 4 * (uint64_t)(i % 5) : 10;
        sim_sleep_until(sim_now_ns() + (rank ? sleep_ms * MS : 0));
        arrivals_ns[i] = sim_now_ns();
        CHECK(rank ? MPI_Send(&value, 1, MPI_INT, 0, TAG, WORLD)
                   : MPI_Recv(&value, 1, MPI_INT, 1, TAG, WORLD, MPI_STATUS_IGNORE));
    }
    CHECK(MPI_Allreduce(arrivals_ns, others_ns, LATE_STEPS, MPI_UINT64_T, MPI_MAX, WORLD));
    for (int i = 0; i < LATE_STEPS; i++) {
        waited_ns += others_ns[i] - arrivals_ns[i];
    }
    printf("{\"rank\": %d, \"pid\": %d, \"peer_wait_seconds\": %.9f}\n", rank, (int)getpid(),
           (double)waited_ns / 1e9 / LATE_STEPS);
    CHECK(MPI_Finalize());
}

void plugin_run(void) {
    every_call("");
}

int main(int argc, char **argv) {
    static const struct scenario scenarios[] = {
        {"every-call", every_call},
        {"late-message", late_message},
        {0},
    };
    return run_scenario(scenarios, argc, argv);
}
