#include "tools/analysis/host/scene.h"

#include <string.h>

enum {
    SAMPLE_MASK =
        1 << GPUI_THREAD_SAMPLE | 1 << GPUI_HOST_PROCESS | 1 << GPUI_HOST_THREAD | 1 << GPUI_SIGNAL
};

enum topic {
    OF_PROCESS,
    OF_THREADS,
    OF_HOST,
    OF_GPU,
};

struct gpui_scene gpui_scene_open(struct gpui_cast *cast, uint64_t from_ns) {
    struct gpui_scene scene = {
        .cast = cast, .readers = gpui_allocate(cast->witnesses.count, sizeof *scene.readers)};
    for (size_t i = 0; i < cast->witnesses.count; i++) {
        scene.readers[i] = gpui_slices_open(cast->witnesses.items[i].process, SAMPLE_MASK, from_ns);
    }
    return scene;
}

// In each window, the first witness to tell of a thing is the only one heard on it.
static bool has_the_word(struct gpui_scene *scene, const struct gpui_witness *witness,
                         enum topic topic, uint64_t which, bool as_host_sampler) {
    uint64_t *teller = GPUI_WORD_KEYED(scene->told, scene->topic_index, topic, which, 0);
    uint64_t stamp = scene->windows << 32 | witness->actor->number << 1 | as_host_sampler;
    *teller = *teller >> 32 == scene->windows ? *teller : stamp;
    return *teller == stamp;
}

static void add(gpui_sightings *sightings, const struct gpui_witness *witness,
                const struct gpui_slice *slice, struct gpui_actor *actor) {
    *GPUI_APPEND(*sightings) =
        (struct gpui_sighting){slice, &witness->process->names, actor ? actor->owner : NULL};
}

// Of a neighbour's descendants, the host sampler tells.
static void add_traced_thread(struct gpui_scene *scene, const struct gpui_witness *witness,
                              const struct gpui_slice *slice) {
    const struct gpui_cast *cast = scene->cast;
    uint64_t pid = slice->fields.thread.pid;
    struct gpui_actor *actor = pid ? gpui_cast_find(cast, witness, pid) : witness->actor;
    if (witness->actor != cast->job) {
        if (!pid && has_the_word(scene, witness, OF_THREADS, actor->number, false)) {
            add(&scene->threads, witness, slice, actor);
        }
    } else if (!actor || actor->owner == cast->job || !actor->owner->traced) {
        if (!actor || has_the_word(scene, witness, OF_THREADS, actor->number, false)) {
            add(&scene->own_threads, witness, slice, cast->job);
        }
    }
}

static void add_host_thread(struct gpui_scene *scene, const struct gpui_witness *witness,
                            const struct gpui_slice *slice) {
    struct gpui_actor *actor = gpui_cast_find(scene->cast, witness, slice->fields.thread.pid);
    if (!actor || actor == scene->cast->job) {
        return;
    }
    if (has_the_word(scene, witness, OF_THREADS, actor->number, true)) {
        add(actor->owner == scene->cast->job ? &scene->own_threads : &scene->threads, witness,
            slice, actor);
    }
}

static void add_signal(struct gpui_scene *scene, const struct gpui_witness *witness,
                       const struct gpui_slice *slice) {
    const struct gpui_signal *signal = &slice->fields.signal;
    struct gpui_actor *client = NULL;
    bool heard = false;
    if (signal->type == GPUI_SIGNAL_HOST || signal->type == GPUI_SIGNAL_DISK) {
        heard = has_the_word(scene, witness, OF_HOST, 0, true);
    } else if (signal->type == GPUI_SIGNAL_GPU || signal->type == GPUI_SIGNAL_GPU_CLIENT) {
        bool of_client = signal->type == GPUI_SIGNAL_GPU_CLIENT;
        const char *uuid =
            gpui_text(&witness->process->names, of_client ? signal->client.uuid : signal->gpu.uuid);
        heard = has_the_word(scene, witness, OF_GPU, gpui_hash(uuid, strlen(uuid)), true);
        if (of_client && !(signal->client.flags & GPUI_GPU_FOREIGN_PIDS)) {
            client = gpui_cast_find(scene->cast, witness, signal->client.pid);
        }
    } else if (signal->type == GPUI_SIGNAL_GROUP || signal->type == GPUI_SIGNAL_TURNS) {
        heard = witness->actor == scene->cast->job;
    }
    if (heard) {
        add(&scene->signals, witness, slice, client);
    }
}

// The better samples come in the first round: a process's own of its threads, and those of a
// sampler that may read its traffic.
static void add_slice(struct gpui_scene *scene, struct gpui_witness *witness,
                      const struct gpui_slice *slice, bool first_round) {
    if (slice->kind == GPUI_HOST_PROCESS) {
        const struct gpui_process_sample *sample = &slice->fields.process;
        struct gpui_actor *actor = gpui_cast_meet(scene->cast, witness, sample);
        if (first_round == !(sample->flags & GPUI_PROCESS_IO_HIDDEN) &&
            has_the_word(scene, witness, OF_PROCESS, actor->number, true)) {
            add(&scene->processes, witness, slice, actor);
        }
    } else if (slice->kind == GPUI_THREAD_SAMPLE && first_round) {
        add_traced_thread(scene, witness, slice);
    } else if (slice->kind == GPUI_HOST_THREAD && !first_round) {
        add_host_thread(scene, witness, slice);
    } else if (slice->kind == GPUI_SIGNAL && !first_round) {
        add_signal(scene, witness, slice);
    }
}

void gpui_scene_read(struct gpui_scene *scene, struct gpui_interval window) {
    scene->window = window;
    scene->windows++;
    scene->own_threads.count = 0;
    scene->threads.count = 0;
    scene->processes.count = 0;
    scene->signals.count = 0;
    for (int round = 0; round < 2; round++) {
        for (size_t i = 0; i < scene->cast->witnesses.count; i++) {
            struct gpui_slices *reader = &scene->readers[i];
            if (round == 0) {
                gpui_slices_read(reader, window);
            }
            for (size_t j = 0; j < reader->window.count; j++) {
                add_slice(scene, &scene->cast->witnesses.items[i], &reader->window.items[j],
                          round == 0);
            }
        }
    }
}

void gpui_scene_close(struct gpui_scene *scene) {
    for (size_t i = 0; i < scene->cast->witnesses.count; i++) {
        gpui_slices_close(&scene->readers[i]);
    }
    free(scene->readers);
    free(scene->own_threads.items);
    free(scene->threads.items);
    free(scene->processes.items);
    free(scene->signals.items);
    free(scene->told.items);
    gpui_word_index_free(&scene->topic_index);
}
