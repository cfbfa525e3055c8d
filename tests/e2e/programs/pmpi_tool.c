// A profiler of MPI's usual kind: it counts a call, and passes it on under its other name.
#include <mpi.h>
#include <stdio.h>

static int barriers;

int MPI_Barrier(MPI_Comm communicator) {
    barriers++;
    return PMPI_Barrier(communicator);
}

int MPI_Finalize(void) {
    printf("{\"barriers\": %d}\n", barriers);
    return PMPI_Finalize();
}
