#include "tools/analysis/host/crew.h"

#include <math.h>
#include <sched.h>
#include <string.h>

// Each new look leaves this much weight to the earlier ones: a memory of about ten.
#define HABIT_DECAY 0.9

// The quota's count and the threads' move at different moments, so near enough is all of it.
#define THROTTLE_MARGIN 1.2

static enum gpui_role role_of(const struct gpui_crew *crew, const struct gpui_thread_sample *sample,
                              const char *name) {
    if (strncmp(name, "gpui-", strlen("gpui-")) == 0) {
        return GPUI_TRACER;
    }
    return !sample->pid && gpui_is_submitter(crew->summary, sample->tid) ? GPUI_SUBMITTER
                                                                         : GPUI_HELPER;
}

static void add_look(struct gpui_crew *crew, struct gpui_habit *habit,
                     const struct gpui_sighting *sighting) {
    const struct gpui_thread_sample *sample = &sighting->slice->fields.thread;
    habit->has_read |= sample->read_bytes || sample->major_faults;
    if (sample->state == 'R' || !sample->state) {
        return;
    }
    enum gpui_wait wait =
        sample->wait < GPUI_WAITS ? (enum gpui_wait)sample->wait : GPUI_WAIT_UNKNOWN;
    // Locks in the kernel put a thread into the same state as a disk does.
    bool counted = !(crew->summary->process->header.flags & GPUI_NO_IO_COUNTS);
    if (wait == GPUI_WAIT_STORAGE && !sample->on && !habit->has_read && counted) {
        wait = GPUI_WAIT_UNKNOWN;
    }
    double decay = pow(HABIT_DECAY, sighting->slice->share);
    for (int i = 0; i < GPUI_WAITS; i++) {
        habit->waits[i] *= decay;
    }
    habit->in_call *= decay;
    *(sample->in_call ? &habit->in_call : &habit->waits[wait]) += sighting->slice->share;
    if (sample->on && !sample->in_call) {
        *(wait == GPUI_WAIT_STORAGE ? &crew->disk : &crew->remote) =
            gpui_text(sighting->names, sample->on);
    }
}

static void add_sample(struct gpui_crew *crew, const struct gpui_scene *scene,
                       const struct gpui_sighting *sighting) {
    const struct gpui_thread_sample *sample = &sighting->slice->fields.thread;
    struct gpui_habit *habit =
        GPUI_KEYED(crew->habits, crew->habit_index, &sample->tid, sizeof sample->tid);
    if (habit->window != scene->windows) {
        habit->window = scene->windows;
        habit->member = crew->members.count;
        (void)GPUI_APPEND(crew->members);
    }
    struct gpui_crew_member *member = &crew->members.items[habit->member];
    member->tid = sample->tid;
    member->pid = sample->pid;
    member->name = gpui_text(sighting->names, sample->name);
    member->role = role_of(crew, sample, member->name);
    member->core = sample->core;
    member->affinity = gpui_text(sighting->names, sample->affinity);
    member->on_core_ns += gpui_part(sighting, sample->on_core_ns);
    member->runnable_ns += gpui_part(sighting, sample->runnable_ns);
    member->asleep_ns +=
        sighting->slice->inside_ns - gpui_part(sighting, sample->on_core_ns + sample->runnable_ns);
    if (member->role != GPUI_TRACER) {
        add_look(crew, habit, sighting);
        crew->traffic.asked_bytes += gpui_part(sighting, sample->asked_bytes);
        crew->traffic.read_bytes += gpui_part(sighting, sample->read_bytes);
        crew->traffic.written_bytes += gpui_part(sighting, sample->written_bytes);
        crew->traffic.major_faults += gpui_part(sighting, sample->major_faults);
    }
}

static void divide_sleep(const struct gpui_crew *crew, struct gpui_crew_member *member) {
    uint32_t id = gpui_intern_find(&crew->habit_index, &member->tid, sizeof member->tid);
    const struct gpui_habit *habit = &crew->habits.items[id - 1];
    // A submitter's sleep inside calls is known exactly, and is taken off later.
    double looks = member->role == GPUI_SUBMITTER ? 0 : habit->in_call;
    for (int i = 0; i < GPUI_WAITS; i++) {
        looks += habit->waits[i];
    }
    member->asleep_ns = fmax(0, member->asleep_ns);
    for (int i = 0; i < GPUI_WAITS; i++) {
        member->waits_ns[i] = member->asleep_ns * gpui_ratio(habit->waits[i], looks);
    }
}

// The kernel counts a quota's stops once for each core, however many threads queue there.
static double throttled_share(const struct gpui_crew *crew, const struct gpui_scene *scene) {
    double throttled_ns = 0;
    for (size_t i = 0; i < scene->signals.count; i++) {
        const struct gpui_signal *signal =
            gpui_signal_of(&scene->signals.items[i], GPUI_SIGNAL_GROUP);
        throttled_ns +=
            signal ? gpui_part(&scene->signals.items[i], signal->group.throttled_ns) : 0;
    }
    if (throttled_ns <= 0) {
        return 0;
    }
    double longest_ns[CPU_SETSIZE] = {0};
    double waited_ns = 0;
    for (size_t i = 0; i < crew->members.count; i++) {
        const struct gpui_crew_member *member = &crew->members.items[i];
        double *longest = &longest_ns[member->core % CPU_SETSIZE];
        waited_ns += fmax(0, member->runnable_ns - *longest);
        *longest = fmax(*longest, member->runnable_ns);
    }
    return fmin(1, THROTTLE_MARGIN * gpui_ratio(throttled_ns, waited_ns));
}

void gpui_crew_read(struct gpui_crew *crew, const struct gpui_scene *scene) {
    crew->members.count = 0;
    crew->traffic = (struct gpui_traffic){0};
    for (size_t i = 0; i < scene->own_threads.count; i++) {
        add_sample(crew, scene, &scene->own_threads.items[i]);
    }
    for (size_t i = 0; i < crew->members.count; i++) {
        divide_sleep(crew, &crew->members.items[i]);
    }
    crew->throttled_share = throttled_share(crew, scene);
}

void gpui_crew_free(struct gpui_crew *crew) {
    free(crew->members.items);
    free(crew->habits.items);
    gpui_intern_free(&crew->habit_index);
}
