/* Keeps traced work until a flush, then hands it to the client in the client's buffers. */
#include "library.h"

#include <pthread.h>
#include <stdatomic.h>
#include <string.h>

struct pending {
    struct pending *next;
    struct sim_work work;
};

struct client {
    CUpti_BuffersCallbackRequestFunc request;
    CUpti_BuffersCallbackCompleteFunc complete;
    uint64_t (*timestamp)(void);
};

/* `flush_lock` makes a flush wait for one in progress, whose records it must not overtake. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER, flush_lock = PTHREAD_MUTEX_INITIALIZER;
static struct client registered;
static struct pending *queue, **queue_end = &queue, *delivering;
static size_t queue_length, queue_limit;
static _Atomic uint64_t enabled_kinds, enabled_counters;
static _Atomic size_t dropped;

enum {
    MAX_HELD = 4096
};
static struct held {
    uint8_t *buffer;
    size_t size, used;
} held[MAX_HELD];
static size_t held_count;
static _Atomic bool was_finalised;
static bool has_timed_graph;

/* The parent's lists may be half changed, so they are only kept in sight of leak checkers. */
void sim_forget_activities(void) {
    static struct pending *volatile inherited[2];
    inherited[0] = queue;
    inherited[1] = delivering;
    (void)inherited[0];
    pthread_mutex_init(&lock, NULL);
    pthread_mutex_init(&flush_lock, NULL);
    registered = (struct client){0};
    queue = delivering = NULL;
    queue_end = &queue;
    enabled_kinds = enabled_counters = 0;
    dropped = queue_length = held_count = 0;
}

void sim_end_activities(void) {
    sim_require(pthread_mutex_trylock(&flush_lock) == 0, "CUPTI was finalised during a flush");
    pthread_mutex_lock(&lock);
    sim_require(!queue && !held_count, "CUPTI was finalised with records that were not flushed");
    sim_require(!has_timed_graph, "CUPTI was finalised after it had timed a whole graph");
    registered = (struct client){0};
    enabled_kinds = enabled_counters = 0;
    was_finalised = true;
    pthread_mutex_unlock(&lock);
    pthread_mutex_unlock(&flush_lock);
}

static bool is_enabled(CUpti_ActivityKind kind) {
    return (enabled_kinds >> kind) & 1;
}

static void keep(const struct sim_work *work) {
    bool is_node = work->graph_id != 0 && work->kind != SIM_GRAPH;
    if (!is_enabled(sim_record_kind(work)) ||
        (work->kind == SIM_PAGING && !(enabled_counters >> work->paging & 1)) ||
        (is_node && is_enabled(CUPTI_ACTIVITY_KIND_GRAPH_TRACE))) {
        return;
    }
    pthread_mutex_lock(&lock);
    has_timed_graph |= work->kind == SIM_GRAPH;
    struct pending *item = queue_length < queue_limit ? malloc(sizeof *item) : NULL;
    if (item) {
        *item = (struct pending){NULL, *work};
        *queue_end = item;
        queue_end = &item->next;
        queue_length++;
    } else {
        dropped++;
    }
    pthread_mutex_unlock(&lock);
}

static void keep_switch(int device, uint64_t time_ns, uint32_t operation) {
    keep(&(struct sim_work){
        .kind = SIM_SWITCH, .device = device, .end_ns = time_ns, .value = operation});
}

uint64_t sim_node_cost_ns(void) {
    return is_enabled(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) &&
                   !is_enabled(CUPTI_ACTIVITY_KIND_GRAPH_TRACE)
               ? sim_setting("SIM_CUPTI_NODE_NS", 0)
               : 0;
}

void sim_on_work(const struct sim_work *work) {
    if (work->left_ns) {
        keep_switch(work->device, work->left_ns, CUPTI_COMPUTE_ENGINE_CTX_SWITCH_OPERATION_END);
        keep_switch(work->device, work->start_ns, CUPTI_COMPUTE_ENGINE_CTX_SWITCH_OPERATION_START);
    }
    keep(work);
}

/* Under the lock. Moves the work that is over by `until_ns` to `delivering`. */
static void take_finished(uint64_t until_ns) {
    struct pending **taken_end = &delivering;
    for (queue_end = &queue; *queue_end;) {
        struct pending *item = *queue_end;
        if (item->work.end_ns > until_ns) {
            queue_end = &item->next;
            continue;
        }
        *queue_end = item->next;
        queue_length--;
        item->next = NULL;
        *taken_end = item;
        taken_end = &item->next;
    }
}

/* What to add to a driver time to get the client's. The real default is the wall clock too. */
static uint64_t clock_offset_ns(const struct client *client) {
    uint64_t before_ns = sim_now_ns();
    uint64_t client_ns = client->timestamp ? client->timestamp() : sim_clock_ns(CLOCK_REALTIME);
    bool same_clock = before_ns <= client_ns && client_ns <= sim_now_ns();
    return same_clock ? 0 : client_ns - before_ns;
}

static void discard_first(void) {
    struct pending *item = delivering;
    delivering = item->next;
    free(item);
}

/* By turns: none, no start, no end, backwards, before the process, and far in the future. */
static void spoil_times(struct sim_work *work, uint32_t interval) {
    static uint64_t records;
    const uint64_t start_ns = work->start_ns, end_ns = work->end_ns;
    const uint64_t times[][2] = {
        {0, 0}, {0, end_ns}, {start_ns, 0}, {end_ns + 1, start_ns}, {1, 2}, {start_ns, UINT64_MAX}};
    if (interval && ++records % interval == 0) {
        const uint64_t *spoilt = times[records / interval % (sizeof times / sizeof *times)];
        work->start_ns = spoilt[0];
        work->end_ns = spoilt[1];
    }
}

/* As the real one keeps a buffer that has unfinished work, with the times of the rest filled in. */
static void complete_held(const struct client *client) {
    for (size_t i = 0; i < held_count; i++) {
        client->complete(NULL, 0, held[i].buffer, held[i].size, held[i].used);
    }
    held_count = 0;
}

static void deliver_one_buffer(const struct client *client, uint64_t now_ns, uint64_t offset_ns,
                               bool hold) {
    uint8_t *buffer = NULL;
    size_t size = 0, max_count = 0, used = 0;
    uint32_t bad_interval = sim_setting("SIM_CUPTI_BAD_TIMES", 0);
    client->request(&buffer, &size, &max_count);
    if (buffer) {
        memset(buffer, 0, size);
    }
    for (size_t count = 0; buffer && delivering && (max_count == 0 || count < max_count); count++) {
        struct sim_work *work = &delivering->work;
        size_t record_size = sim_record_size(sim_record_kind(work));
        if (record_size > size - used) {
            break;
        }
        bool finished = work->end_ns <= now_ns;
        work->start_ns = finished ? work->start_ns + offset_ns : 0;
        work->end_ns = finished ? work->end_ns + offset_ns : 0;
        spoil_times(work, bad_interval);
        union sim_record record;
        sim_fill_record(&record, work);
        memcpy(buffer + used, &record, record_size);
        used += record_size;
        discard_first();
    }
    if (used == 0 && delivering) {
        discard_first();
        dropped++;
    }
    if (buffer) {
        held[held_count++] = (struct held){buffer, size, used};
    }
    if (!hold || held_count == MAX_HELD) {
        complete_held(client);
    }
}

CUptiResult cuptiActivityFlushAll(uint32_t flags) {
    pthread_mutex_lock(&flush_lock);
    pthread_mutex_lock(&lock);
    struct client client = registered;
    uint64_t now_ns = sim_now_ns();
    if (client.request) {
        take_finished(flags & CUPTI_ACTIVITY_FLAG_FLUSH_FORCED ? UINT64_MAX : now_ns);
    }
    bool hold = queue && sim_setting("SIM_CUPTI_HOLDS", 0);
    bool borrows = queue && sim_setting("SIM_CUPTI_BORROWS", 0);
    pthread_mutex_unlock(&lock);
    sim_require(client.request || !was_finalised, "CUPTI was flushed after it was finalised");
    if (!hold) {
        complete_held(&client);
    }
    uint64_t offset_ns = clock_offset_ns(&client);
    while (client.request && delivering) {
        deliver_one_buffer(&client, now_ns, offset_ns, hold);
    }
    if (client.request && borrows) {
        deliver_one_buffer(&client, now_ns, offset_ns, true);
    }
    pthread_mutex_unlock(&flush_lock);
    return client.request ? CUPTI_SUCCESS : CUPTI_ERROR_INVALID_OPERATION;
}

CUptiResult cuptiActivityRegisterCallbacks(CUpti_BuffersCallbackRequestFunc request,
                                           CUpti_BuffersCallbackCompleteFunc complete) {
    if (!request || !complete) {
        return CUPTI_ERROR_INVALID_PARAMETER;
    }
    pthread_mutex_lock(&lock);
    registered.request = request;
    registered.complete = complete;
    pthread_mutex_unlock(&lock);
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityRegisterTimestampCallback(uint64_t (*timestamp)(void)) {
    pthread_mutex_lock(&lock);
    registered.timestamp = timestamp;
    pthread_mutex_unlock(&lock);
    return CUPTI_SUCCESS;
}

CUptiResult
cuptiActivityConfigureUnifiedMemoryCounter(CUpti_ActivityUnifiedMemoryCounterConfig *config,
                                           uint32_t count) {
    if (!config) {
        return CUPTI_ERROR_INVALID_PARAMETER;
    }
    if (!sim_initialized()) {
        return CUPTI_ERROR_NOT_INITIALIZED;
    }
    CUptiResult result = (CUptiResult)sim_setting("SIM_CUPTI_REFUSE_UM", sim_refusal());
    uint64_t counters = enabled_counters;
    for (uint32_t i = 0; i < count; i++) {
        if (config[i].scope >= CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_SCOPE_COUNT ||
            config[i].kind == 0 ||
            config[i].kind >= CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_COUNT) {
            return CUPTI_ERROR_INVALID_PARAMETER;
        }
        uint64_t bit = UINT64_C(1) << config[i].kind;
        counters = config[i].enable ? counters | bit : counters & ~bit;
    }
    if (result == CUPTI_SUCCESS) {
        enabled_counters = counters;
    }
    return result;
}

CUptiResult cuptiActivityEnable(CUpti_ActivityKind kind) {
    sim_require(!was_finalised || kind != CUPTI_ACTIVITY_KIND_GRAPH_TRACE,
                "CUPTI was started again to time graphs, which crashes at their next launch");
    CUptiResult result = sim_refusal();
    if (result != CUPTI_SUCCESS || sim_record_size(kind) == 0) {
        return result != CUPTI_SUCCESS ? result : CUPTI_ERROR_INVALID_KIND;
    }
    pthread_mutex_lock(&lock);
    queue_limit = sim_setting("SIM_CUPTI_MAX_PENDING", UINT32_MAX);
    enabled_kinds |= UINT64_C(1) << kind;
    pthread_mutex_unlock(&lock);
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityDisable(CUpti_ActivityKind kind) {
    if (sim_record_size(kind) == 0) {
        return CUPTI_ERROR_INVALID_KIND;
    }
    enabled_kinds &= ~(UINT64_C(1) << kind);
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetNextRecord(uint8_t *buffer, size_t valid_size,
                                       CUpti_Activity **record) {
    if (!buffer || !record) {
        return CUPTI_ERROR_INVALID_PARAMETER;
    }
    uint8_t *next = *record ? (uint8_t *)*record + sim_record_size((*record)->kind) : buffer;
    if (next >= buffer + valid_size) {
        return CUPTI_ERROR_MAX_LIMIT_REACHED;
    }
    *record = (CUpti_Activity *)(void *)next;
    return sim_record_size((*record)->kind) ? CUPTI_SUCCESS : CUPTI_ERROR_INVALID_KIND;
}

CUptiResult cuptiActivityGetNumDroppedRecords(CUcontext context, uint32_t stream_id,
                                              size_t *count) {
    (void)context;
    (void)stream_id;
    if (!count) {
        return CUPTI_ERROR_INVALID_PARAMETER;
    }
    *count = atomic_exchange(&dropped, 0);
    return CUPTI_SUCCESS;
}
