// Tests for MPI and CUPTI with weak references, as a program, a library or a plugin.
#include <dlfcn.h>

#include "tests/e2e/programs/program.h"

__attribute__((weak)) int MPI_Barrier(int communicator);
__attribute__((weak)) int PMPI_Send(void);
__attribute__((weak)) int MPI_Sendrecv(long, long, long, long, long, long, long, long, long, long,
                                       long, long);
__attribute__((weak)) int cuptiSubscribe(void);

static int (*volatile in_data)(void) = PMPI_Send;

__attribute__((constructor)) static void probe(void) {
    printf("%d %d %d %d\n", MPI_Barrier != NULL, in_data != NULL, cuptiSubscribe != NULL,
           MPI_Sendrecv != NULL);
    if (MPI_Sendrecv) {
        CHECK(AS(cuInit, dlsym(RTLD_DEFAULT, "cuInit"))(0));
        MPI_Sendrecv(1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12);
    }
}

int main(int argc, char **argv) {
    return argc > 1 && !dlopen(argv[1], RTLD_LAZY);
}
