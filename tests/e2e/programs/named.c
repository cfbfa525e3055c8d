// Gives each of its arguments as the name of a range, and of a kernel that it waits for inside.
#include "tests/e2e/programs/program.h"
#include "tests/sim/nvtx.h"

int main(int argc, char **argv) {
    struct gpu gpu = open_gpu(0);
    for (int step = 0; step < 8; step++) {
        for (int i = 1; i < argc; i++) {
            CHECK(cuModuleGetFunction(&gpu.kernel, gpu.module, argv[i]));
            nvtxRangePushA(argv[i]);
            launch(&gpu, 2 * MS);
            CHECK(cuStreamSynchronize(gpu.stream));
            nvtxRangePop();
        }
    }
    return 0;
}
