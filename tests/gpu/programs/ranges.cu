// Marks its steps with NVTX's ranges. With an argument, it also makes that many empty ones.
#include <nvtx3/nvToolsExt.h>

#include "staging.h"

constexpr int kSteps = 40;
constexpr int kPasses = 3;

__global__ void spin(long long cycles) {
    for (long long start = clock64(); clock64() - start < cycles;) {
    }
}

int main(int argc, char **argv) {
    nvtxRangePushA("whole run");
    nvtxDomainHandle_t domain = nvtxDomainCreateA("solver");
    nvtxEventAttributes_t pass = {};
    pass.version = NVTX_VERSION;
    pass.size = NVTX_EVENT_ATTRIB_STRUCT_SIZE;
    pass.messageType = NVTX_MESSAGE_TYPE_REGISTERED;
    pass.message.registered = nvtxDomainRegisterStringA(domain, "pass");
    CHECK(cudaFree(nullptr));
    for (int step = 0; step < kSteps; step++) {
        nvtxRangeId_t id = nvtxRangeStartA(("step " + std::to_string(step)).c_str());
        for (int i = 0; i < kPasses; i++) {
            nvtxDomainRangePushEx(domain, &pass);
            spin<<<1, 1>>>(2000000);
            CHECK(cudaDeviceSynchronize());
            nvtxDomainRangePop(domain);
        }
        nvtxRangeEnd(id);
    }
    for (long left = argc > 1 ? atol(argv[1]) : 0; left > 0; left--) {
        nvtxRangePushA("empty");
        nvtxRangePop();
    }
    nvtxRangePop();
    printf("steps %d\npid %d\n", kSteps, static_cast<int>(getpid()));
}
