// Another preloaded library, which needs the loader's lock when one of its calls is first made.
#include <dlfcn.h>

#include "tests/e2e/programs/program.h"

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
int dup(int descriptor) {
    static void *real;
    real = real ? real : dlsym(RTLD_NEXT, "dup");
    return AS(dup, real)(descriptor);
}
