// Uses CUDA and launches nothing, as a compiler's helper process does.
#include "tests/e2e/programs/program.h"

int main(void) {
    open_gpu(0);
    pause();
    return 0;
}
