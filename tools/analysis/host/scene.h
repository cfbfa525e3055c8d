// What all the traces saw of a job's host in one window of time, with nothing in it twice.
#ifndef GPUI_ANALYSIS_HOST_SCENE_H
#define GPUI_ANALYSIS_HOST_SCENE_H

#include "tools/analysis/host/cast.h"

struct gpui_sighting {
    const struct gpui_slice *slice;
    const struct gpui_names *names;
    struct gpui_actor *actor; // an owner; for a signal, that of a GPU's client if it is known
};

typedef GPUI_ARRAY(struct gpui_sighting) gpui_sightings;

struct gpui_scene {
    struct gpui_cast *cast;
    struct gpui_interval window;
    gpui_sightings own_threads; // of the job and its workers
    gpui_sightings threads;     // of all others
    gpui_sightings processes;   // of all, the job too
    gpui_sightings signals;
    struct gpui_slices *readers; // one for each witness
    GPUI_ARRAY(uint64_t) told;   // who told of each thing last, and in which window
    struct gpui_word_index topic_index;
    uint64_t windows;
};

struct gpui_scene gpui_scene_open(struct gpui_cast *cast, uint64_t from_ns);

// Windows are asked for in order, and do not overlap.
void gpui_scene_read(struct gpui_scene *scene, struct gpui_interval window);

void gpui_scene_close(struct gpui_scene *scene);

// The part of a sample's counter that falls into the window.
static inline double gpui_part(const struct gpui_sighting *sighting, uint64_t counter) {
    return sighting->slice->share * (double)counter;
}

// NULL if it is of another type.
static inline const struct gpui_signal *gpui_signal_of(const struct gpui_sighting *sighting,
                                                       enum gpui_signal_type type) {
    const struct gpui_signal *signal = &sighting->slice->fields.signal;
    return signal->type == type ? signal : NULL;
}

#endif
