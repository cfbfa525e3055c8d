#include "tools/trace/decoders.h"

#include "tools/trace/workers.h"

enum {
    // Each takes about 400 KB. Decoders are woken when half are used, since a waking is slow.
    CHUNKS_AHEAD = 24,
    // A chunk that lasts until this many more have begun is left to the cursors, in which it takes
    // a tenth of the memory. A job of many threads has many such.
    MAX_OVERLAPPED = 48,
};

struct shared_chunk {
    struct gpui_decoded_chunk decoded; // first, so that each leads to the other
    size_t users;                      // its place in the ring, its decoder, and readers
    bool is_ready;
};

struct gpui_decoders {
    struct gpui_event_selection selection;
    gpui_chunk_list chunks;
    pthread_t threads[GPUI_MAX_WORKERS];
    size_t thread_count;
    pthread_mutex_t lock;
    pthread_cond_t has_room;
    pthread_cond_t has_chunk;
    struct shared_chunk *ring[CHUNKS_AHEAD]; // the last that were begun, by their place in the list
    GPUI_ARRAY(struct shared_chunk *) spare;
    GPUI_ARRAY(size_t) readers; // the place of each; SIZE_MAX once it has left
    size_t slowest;             // of those places
    size_t begun;
    bool is_stopped;
};

static bool is_left_to_cursors(const struct gpui_decoders *decoders, size_t place) {
    struct gpui_chunk_entry *const *chunks = decoders->chunks.items;
    return place + MAX_OVERLAPPED < decoders->chunks.count &&
           chunks[place + MAX_OVERLAPPED]->header.first_ns <= chunks[place]->header.last_ns;
}

static void release(struct gpui_decoders *decoders, struct shared_chunk *chunk) {
    if (chunk && !--chunk->users) {
        *GPUI_APPEND(decoders->spare) = chunk;
    }
}

static struct shared_chunk *begin_chunk(struct gpui_decoders *decoders) {
    struct shared_chunk **slot = &decoders->ring[decoders->begun++ % CHUNKS_AHEAD];
    release(decoders, *slot);
    *slot = decoders->spare.count ? decoders->spare.items[--decoders->spare.count]
                                  : gpui_allocate(1, sizeof **slot);
    (*slot)->users = 2;
    (*slot)->is_ready = false;
    return *slot;
}

static void *decode_chunks(void *argument) {
    struct gpui_decoders *decoders = argument;
    struct gpui_open_chunk *open = NULL;
    pthread_mutex_lock(&decoders->lock);
    while (!decoders->is_stopped && decoders->begun < decoders->chunks.count) {
        if (decoders->begun >= decoders->slowest + CHUNKS_AHEAD) {
            pthread_cond_wait(&decoders->has_room, &decoders->lock);
            continue;
        }
        if (is_left_to_cursors(decoders, decoders->begun)) {
            decoders->begun++;
            continue;
        }
        struct gpui_chunk_entry *entry = decoders->chunks.items[decoders->begun];
        struct shared_chunk *chunk = begin_chunk(decoders);
        pthread_mutex_unlock(&decoders->lock);
        open = gpui_decode_chunk(&decoders->selection, entry, open, &chunk->decoded);
        pthread_mutex_lock(&decoders->lock);
        chunk->is_ready = true;
        release(decoders, chunk);
        pthread_mutex_unlock(&decoders->lock);
        pthread_cond_broadcast(&decoders->has_chunk);
        pthread_mutex_lock(&decoders->lock);
    }
    pthread_mutex_unlock(&decoders->lock);
    gpui_open_chunk_free(open);
    return NULL;
}

struct gpui_decoders *gpui_decoders_start(struct gpui_process *process, unsigned mask,
                                          size_t threads) {
    if (!threads) {
        return NULL;
    }
    struct gpui_decoders *decoders = gpui_allocate(1, sizeof *decoders);
    decoders->selection =
        (struct gpui_event_selection){.process = process, .kinds = mask, .window = process->window};
    decoders->chunks = gpui_list_chunks(&decoders->selection);
    pthread_mutex_init(&decoders->lock, NULL);
    pthread_cond_init(&decoders->has_room, NULL);
    pthread_cond_init(&decoders->has_chunk, NULL);
    while (decoders->thread_count < gpui_min(threads, GPUI_MAX_WORKERS) &&
           gpui_start_worker(&decoders->threads[decoders->thread_count], decode_chunks, decoders)) {
        decoders->thread_count++;
    }
    if (!decoders->thread_count) {
        gpui_decoders_stop(decoders);
        return NULL;
    }
    return decoders;
}

void gpui_decoders_stop(struct gpui_decoders *decoders) {
    if (!decoders) {
        return;
    }
    pthread_mutex_lock(&decoders->lock);
    decoders->is_stopped = true;
    pthread_cond_broadcast(&decoders->has_room);
    pthread_mutex_unlock(&decoders->lock);
    for (size_t i = 0; i < decoders->thread_count; i++) {
        pthread_join(decoders->threads[i], NULL);
    }
    for (size_t i = 0; i < CHUNKS_AHEAD; i++) {
        release(decoders, decoders->ring[i]);
    }
    for (size_t i = 0; i < decoders->spare.count; i++) {
        gpui_decoded_chunk_free(&decoders->spare.items[i]->decoded);
        free(decoders->spare.items[i]);
    }
    pthread_cond_destroy(&decoders->has_chunk);
    pthread_cond_destroy(&decoders->has_room);
    pthread_mutex_destroy(&decoders->lock);
    free((void *)decoders->spare.items);
    free(decoders->readers.items);
    free((void *)decoders->chunks.items);
    free(decoders);
}

// With no reader left, the decoders stay where they are.
static void move_reader(struct gpui_decoders *decoders, size_t reader, size_t place) {
    decoders->readers.items[reader] = place;
    for (size_t i = 0; i < decoders->readers.count; i++) {
        place = gpui_min(place, decoders->readers.items[i]);
    }
    decoders->slowest = place == SIZE_MAX ? decoders->slowest : place;
    if (decoders->begun <= decoders->slowest + CHUNKS_AHEAD / 2) {
        pthread_cond_broadcast(&decoders->has_room);
    }
}

size_t gpui_decoders_join(struct gpui_decoders *decoders) {
    pthread_mutex_lock(&decoders->lock);
    size_t reader = decoders->readers.count;
    (void)GPUI_APPEND(decoders->readers);
    move_reader(decoders, reader, 0);
    pthread_mutex_unlock(&decoders->lock);
    return reader;
}

void gpui_decoders_leave(struct gpui_decoders *decoders, size_t reader) {
    pthread_mutex_lock(&decoders->lock);
    move_reader(decoders, reader, SIZE_MAX);
    pthread_mutex_unlock(&decoders->lock);
}

struct gpui_decoded_chunk *gpui_decoders_take(struct gpui_decoders *decoders, size_t reader,
                                              const struct gpui_chunk_entry *entry) {
    pthread_mutex_lock(&decoders->lock);
    size_t place = decoders->readers.items[reader];
    while (decoders->chunks.items[place] != entry) {
        place++;
    }
    move_reader(decoders, reader, place);
    struct shared_chunk *chunk = NULL;
    if (place + CHUNKS_AHEAD >= decoders->begun && !is_left_to_cursors(decoders, place)) {
        while (place >= decoders->begun || !decoders->ring[place % CHUNKS_AHEAD]->is_ready) {
            pthread_cond_wait(&decoders->has_chunk, &decoders->lock);
        }
        chunk = decoders->ring[place % CHUNKS_AHEAD];
        chunk->users++;
    }
    pthread_mutex_unlock(&decoders->lock);
    return chunk ? &chunk->decoded : NULL;
}

void gpui_decoders_give_back(struct gpui_decoders *decoders, struct gpui_decoded_chunk *decoded) {
    pthread_mutex_lock(&decoders->lock);
    release(decoders, (struct shared_chunk *)decoded);
    pthread_mutex_unlock(&decoders->lock);
}
