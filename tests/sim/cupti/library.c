/* The library's attachment to the driver, its version and its messages. */
#include "library.h"

#include <pthread.h>

/* The real one is dead in a forked child; this one starts there with nothing registered. */
__attribute__((constructor)) static void attach(void) {
    static const struct sim_observer observer = {sim_on_call, sim_on_work, sim_node_cost_ns};
    pthread_atfork(NULL, NULL, sim_forget_subscriber);
    pthread_atfork(NULL, NULL, sim_forget_activities);
    sim_observe(&observer);
}

CUptiResult cuptiGetVersion(uint32_t *version) {
    if (!version) {
        return CUPTI_ERROR_INVALID_PARAMETER;
    }
    *version = sim_version();
    return CUPTI_SUCCESS;
}

CUptiResult cuptiGetResultString(CUptiResult result, const char **text) {
#define NAMED(code) [code] = #code
    static const char *const names[] = {
        NAMED(CUPTI_SUCCESS),
        NAMED(CUPTI_ERROR_INVALID_PARAMETER),
        NAMED(CUPTI_ERROR_INVALID_OPERATION),
        NAMED(CUPTI_ERROR_MAX_LIMIT_REACHED),
        NAMED(CUPTI_ERROR_NOT_INITIALIZED),
        NAMED(CUPTI_ERROR_INVALID_KIND),
        NAMED(CUPTI_ERROR_UM_PROFILING_NOT_SUPPORTED),
        NAMED(CUPTI_ERROR_INSUFFICIENT_PRIVILEGES),
        NAMED(CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED),
    };
    if (!text) {
        return CUPTI_ERROR_INVALID_PARAMETER;
    }
    bool known = (size_t)result < sizeof names / sizeof *names && names[result];
    *text = known ? names[result] : "CUPTI_ERROR_UNKNOWN";
    return CUPTI_SUCCESS;
}
