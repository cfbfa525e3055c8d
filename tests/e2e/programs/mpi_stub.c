// A plugin with a stub of MPI to itself, as serial builds of MPI programs have. The call is the one
// with the most arguments, some of which go on the stack.
#include <dlfcn.h>
#include <errno.h>

#include "tests/e2e/programs/program.h"

int MPI_Sendrecv(long, long, long, long, long, long, long, long, long, long, long, long);
void plugin_run(void);

int MPI_Sendrecv(long a, long b, long c, long d, long e, long f, long g, long h, long i, long j,
                 long k, long l) {
    printf("arguments %ld%ld%ld%ld%ld%ld%ld%ld%ld%ld%ld%ld\n", a, b, c, d, e, f, g, h, i, j, k, l);
    errno = EDOM;
    return 42;
}

void plugin_run(void) {
    CHECK(cuInit(0));
    int result = MPI_Sendrecv(1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12);
    FACT("errno_is_the_stubs", errno == EDOM);
    FACT("result", result);
    FACT("found", dlsym(RTLD_DEFAULT, "MPI_Sendrecv") != NULL);
}
