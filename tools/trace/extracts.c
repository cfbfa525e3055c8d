#include "tools/trace/extracts.h"

#include <pthread.h>

struct gpui_extracts {
    struct gpui_process *process;
    pthread_mutex_t lock;
    gpui_extractor *running;
    struct gpui_intern done; // by extractor
    GPUI_ARRAY(struct gpui_span_log *) logs;
    struct gpui_intern index;
};

struct gpui_span_log *gpui_extracted_log(struct gpui_extracts *extracts, uint64_t key) {
    uint64_t whole_key[] = {(uintptr_t)extracts->running, key};
    struct gpui_span_log **log =
        GPUI_KEYED(extracts->logs, extracts->index, whole_key, sizeof whole_key);
    *log = *log ? *log : gpui_allocate(1, sizeof **log);
    return *log;
}

static void run_once(struct gpui_extracts *extracts, gpui_extractor *extractor) {
    uintptr_t key = (uintptr_t)extractor;
    if (!(*gpui_lookup(&extracts->done, &key, sizeof key))++) {
        extracts->running = extractor;
        extractor(extracts->process);
    }
}

const struct gpui_span_log *gpui_extract(struct gpui_extracts *extracts, gpui_extractor *extractor,
                                         uint64_t key) {
    pthread_mutex_lock(&extracts->lock);
    run_once(extracts, extractor);
    uint64_t whole_key[] = {(uintptr_t)extractor, key};
    uint32_t id = gpui_intern_find(&extracts->index, whole_key, sizeof whole_key);
    const struct gpui_span_log *log = id ? extracts->logs.items[id - 1] : NULL;
    pthread_mutex_unlock(&extracts->lock);
    return log;
}

void gpui_extract_unless_busy(struct gpui_extracts *extracts, gpui_extractor *extractor) {
    if (pthread_mutex_trylock(&extracts->lock) == 0) {
        run_once(extracts, extractor);
        pthread_mutex_unlock(&extracts->lock);
    }
}

struct gpui_extracts *gpui_extracts_new(struct gpui_process *process) {
    struct gpui_extracts *extracts = gpui_allocate(1, sizeof *extracts);
    extracts->process = process;
    pthread_mutex_init(&extracts->lock, NULL);
    return extracts;
}

void gpui_extracts_free(struct gpui_extracts *extracts) {
    for (size_t i = 0; i < extracts->logs.count; i++) {
        gpui_span_log_free(extracts->logs.items[i]);
        free(extracts->logs.items[i]);
    }
    free((void *)extracts->logs.items);
    gpui_intern_free(&extracts->done);
    gpui_intern_free(&extracts->index);
    pthread_mutex_destroy(&extracts->lock);
    free(extracts);
}
