#include "tools/trace/read_ahead.h"

#include "tools/trace/workers.h"

enum {
    // The reader has its latest batch, and the one before.
    READERS_BATCHES = 2,
    // On another core, a batch must take far longer to fill than a thread to wake. On the reader's
    // own, it must stay in the fastest cache.
    SHARED_BATCH_BYTES = 1 << 19,
    SHARED_BATCHES = READERS_BATCHES + 3,
};

struct gpui_batches {
    gpui_batch_producer *produce;
    void *source;
    size_t item_bytes;
    size_t room;  // of each, in items
    size_t count; // in the ring
    char *ring;
    size_t item_counts[SHARED_BATCHES];
    size_t filled; // these two count batches
    size_t taken;
    bool has_ended;
    bool is_stopped;
    bool has_thread;
    pthread_t thread;
    pthread_mutex_t lock;
    pthread_cond_t changed;
};

static char *batch_at(const struct gpui_batches *batches, size_t number) {
    return batches->ring + number % batches->count * batches->room * batches->item_bytes;
}

// With the lock held.
static void fill_batch(struct gpui_batches *batches) {
    char *batch = batch_at(batches, batches->filled);
    pthread_mutex_unlock(&batches->lock);
    size_t items = batches->produce(batches->source, batch, batches->room);
    pthread_mutex_lock(&batches->lock);
    batches->item_counts[batches->filled % batches->count] = items;
    batches->filled += items != 0;
    batches->has_ended = !items;
}

static void *fill_batches(void *argument) {
    struct gpui_batches *batches = argument;
    pthread_mutex_lock(&batches->lock);
    while (!batches->is_stopped && !batches->has_ended) {
        if (batches->filled - batches->taken == SHARED_BATCHES - READERS_BATCHES) {
            pthread_cond_wait(&batches->changed, &batches->lock);
        } else {
            fill_batch(batches);
            pthread_cond_signal(&batches->changed);
        }
    }
    pthread_mutex_unlock(&batches->lock);
    return NULL;
}

struct gpui_read_ahead gpui_read_ahead_start(gpui_batch_producer *produce, void *source,
                                             size_t item_bytes, bool may_take_core) {
    bool is_shared = may_take_core && gpui_count_spare_cores();
    struct gpui_batches *batches = gpui_allocate(1, sizeof *batches);
    *batches = (struct gpui_batches){
        .produce = produce,
        .source = source,
        .item_bytes = item_bytes,
        .room = gpui_max(GPUI_LEAST_BATCH_ITEMS, is_shared ? SHARED_BATCH_BYTES / item_bytes : 0),
        .count = is_shared ? SHARED_BATCHES : READERS_BATCHES};
    batches->ring =
        gpui_allocate(batches->count * batches->room * item_bytes + GPUI_PREFETCH_BYTES, 1);
    pthread_mutex_init(&batches->lock, NULL);
    pthread_cond_init(&batches->changed, NULL);
    batches->has_thread = is_shared && gpui_start_worker(&batches->thread, fill_batches, batches);
    return (struct gpui_read_ahead){.batches = batches};
}

bool gpui_read_ahead_take_batch(struct gpui_read_ahead *ahead) {
    struct gpui_batches *batches = ahead->batches;
    pthread_mutex_lock(&batches->lock);
    while (batches->taken == batches->filled && !batches->has_ended) {
        if (batches->has_thread) {
            pthread_cond_wait(&batches->changed, &batches->lock);
        } else {
            fill_batch(batches);
        }
    }
    bool has_batch = batches->taken < batches->filled;
    if (has_batch) {
        ahead->next = batch_at(batches, batches->taken);
        ahead->end = ahead->next +
                     batches->item_counts[batches->taken++ % batches->count] * batches->item_bytes;
        pthread_cond_signal(&batches->changed);
    }
    pthread_mutex_unlock(&batches->lock);
    return has_batch;
}

void gpui_read_ahead_stop(struct gpui_read_ahead *ahead) {
    struct gpui_batches *batches = ahead->batches;
    if (!batches) {
        return;
    }
    if (batches->has_thread) {
        pthread_mutex_lock(&batches->lock);
        batches->is_stopped = true;
        pthread_cond_signal(&batches->changed);
        pthread_mutex_unlock(&batches->lock);
        pthread_join(batches->thread, NULL);
    }
    pthread_cond_destroy(&batches->changed);
    pthread_mutex_destroy(&batches->lock);
    free(batches->ring);
    free(batches);
}
