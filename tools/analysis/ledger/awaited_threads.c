#include "tools/analysis/ledger/awaited_threads.h"

#include <string.h>

#include "common/system/recorder_command.h"
#include "tools/analysis/ledger/lock_suspects.h"

// Each new look leaves this much weight to the earlier ones.
#define LOOK_DECAY 0.95

// With less of the recent looks than this at one kind of wait, the job is not waiting.
#define MIN_WAITING_SHARE 0.1

// A thread that is at work for this much of the job's waits can account for them.
#define MIN_EXPLAINING_SHARE 0.7

// A thread goes with the waits if it is at work in this much more of them than of other times.
#define MIN_CONTRAST 0.4
#define MIN_LOOKS 3.0

// One that ends each wait runs in each step. A thread that mostly sleeps is sampled seldom.
#define PACE_STEPS 1.5
#define SELDOM_SAMPLED_NS (150.0 * GPUI_MS)

struct gpui_helper_history {
    struct gpui_thread_sample working; // its latest sample at work
    bool is_at_work;                   // since its latest sample
    bool is_worker;
    bool has_frames;
    unsigned flags;
    uint64_t name;
    uint64_t ran_ns; // the end of the latest sample in which it ran
    double pause_ns; // from the one before that
    double bytes_written_over_read;
    // The job's looks before its first sample, and before its latest; and of those between, the
    // ones while it was at work.
    double first_looks[GPUI_PYTHON_WAITS];
    double latest_looks[GPUI_PYTHON_WAITS];
    double working_looks[GPUI_PYTHON_WAITS];
};

static uint64_t end_of(const struct gpui_sample *sample) {
    return gpui_span_end(gpui_thread_record(sample)->span);
}

static struct gpui_python_role role_of(struct gpui_awaited_threads *awaited,
                                       const struct gpui_sample *sample) {
    uint64_t stack = gpui_thread_record(sample)->stack;
    if (!stack) {
        return (struct gpui_python_role){GPUI_OTHER_WAIT, 0};
    }
    struct gpui_python_role *role = GPUI_MAP_AT(awaited->roles, stack, (uintptr_t)sample->names, 0);
    if (role->wait == GPUI_NO_WAIT) {
        *role = gpui_role_of_stack(sample->names, stack);
    }
    return *role;
}

static enum gpui_python_wait wait_of(struct gpui_awaited_threads *awaited,
                                     const struct gpui_sample *look) {
    const struct gpui_thread_sample *record = gpui_thread_record(look);
    if (record->state == 'R' || record->in_call) {
        return GPUI_NO_WAIT;
    }
    if (record->wait != GPUI_WAIT_PARTNER) {
        return record->wait == GPUI_WAIT_TIMER && record->stack ? GPUI_FOR_TIME : GPUI_OTHER_WAIT;
    }
    enum gpui_python_wait wait =
        record->lock == GPUI_LOCK_GIL ? GPUI_OTHER_WAIT : role_of(awaited, look).wait;
    return wait == GPUI_FOR_EVENT && (record->lock_flags & GPUI_WAIT_HAS_LIMIT)
               ? GPUI_FOR_EVENT_OR_TIME
               : wait;
}

// Anything but waiting to be given work.
static bool is_at_work(const struct gpui_thread_sample *record) {
    return record->state != 'S' || record->in_call || record->wait == GPUI_WAIT_TIMER ||
           record->wait == GPUI_WAIT_STORAGE || record->wait == GPUI_WAIT_NETWORK ||
           (record->lock && record->lock != GPUI_LOCK_EMPTY_PIPE &&
            record->lock != GPUI_LOCK_PYTHON);
}

static void note_helper(struct gpui_awaited_threads *awaited, const struct gpui_sample *sample) {
    const struct gpui_thread_sample *record = gpui_thread_record(sample);
    struct gpui_helper_history *helper = GPUI_MAP_AT(awaited->helpers, record->tid, 0, 0);
    if (!helper->working.tid) {
        helper->working.tid = record->tid;
        memcpy(helper->first_looks, awaited->looks, sizeof awaited->looks);
    }
    for (int wait = 0; helper->is_at_work && wait < GPUI_PYTHON_WAITS; wait++) {
        helper->working_looks[wait] += awaited->looks[wait] - helper->latest_looks[wait];
    }
    memcpy(helper->latest_looks, awaited->looks, sizeof awaited->looks);
    const char *name = gpui_text(sample->names, record->name);
    helper->is_at_work = is_at_work(record) && !gpui_is_tracer_name(name);
    helper->is_worker = record->pid != 0;
    if (record->on_core_ns) {
        helper->pause_ns = (double)gpui_between(helper->ran_ns, end_of(sample));
        helper->ran_ns = end_of(sample);
    }
    if (helper->is_worker) {
        return;
    }
    helper->working = helper->is_at_work ? *record : helper->working;
    helper->has_frames |= record->stack != 0;
    helper->flags |= role_of(awaited, sample).flags;
    helper->flags |= record->name == helper->name ? 0 : gpui_role_of_name(name);
    helper->name = record->name;
    helper->bytes_written_over_read += (double)record->written_bytes - (double)record->asked_bytes;
}

static void count_pending(struct gpui_awaited_threads *awaited) {
    if (awaited->pending_ns) {
        for (int wait = 0; wait < GPUI_PYTHON_WAITS; wait++) {
            awaited->recent_looks[wait] *= LOOK_DECAY;
        }
        awaited->recent_looks[awaited->pending]++;
        awaited->looks[awaited->pending]++;
        awaited->pending_ns = 0;
    }
}

// Those that end in the window. They come nearly in order.
static void put_in_order(struct gpui_awaited_threads *awaited,
                         const struct gpui_window_samples *samples) {
    awaited->in_order.count = 0;
    for (size_t i = 0; i < samples->own_threads.count; i++) {
        const struct gpui_sample *sample = &samples->own_threads.items[i];
        if (end_of(sample) <= samples->window.end_ns) {
            const struct gpui_sample **place = GPUI_APPEND(awaited->in_order);
            for (; place > awaited->in_order.items && end_of(place[-1]) > end_of(sample); place--) {
                *place = place[-1];
            }
            *place = sample;
        }
    }
}

static double working_share(const struct gpui_awaited_threads *awaited,
                            const struct gpui_helper_history *helper, enum gpui_python_wait wait) {
    double since = helper->is_at_work ? awaited->looks[wait] - helper->latest_looks[wait] : 0;
    return gpui_ratio(helper->working_looks[wait] + since,
                      awaited->looks[wait] - helper->first_looks[wait]);
}

static bool goes_with(const struct gpui_awaited_threads *awaited,
                      const struct gpui_helper_history *helper, enum gpui_python_wait wait) {
    return awaited->looks[GPUI_NO_WAIT] - helper->first_looks[GPUI_NO_WAIT] >= MIN_LOOKS &&
           awaited->looks[wait] - helper->first_looks[wait] >= MIN_LOOKS &&
           working_share(awaited, helper, wait) >
               working_share(awaited, helper, GPUI_NO_WAIT) + MIN_CONTRAST;
}

static bool keeps_pace(const struct gpui_awaited_threads *awaited,
                       const struct gpui_helper_history *helper) {
    double longest_ns = PACE_STEPS * awaited->step_ns + SELDOM_SAMPLED_NS;
    return helper->pause_ns < longest_ns &&
           (double)gpui_between(helper->ran_ns, awaited->now_ns) < longest_ns;
}

static bool is_tied(const struct gpui_awaited_threads *awaited,
                    const struct gpui_helper_history *helper, enum gpui_python_wait wait) {
    if (wait == GPUI_FOR_WORKERS || wait == GPUI_FOR_FUTURE) {
        return helper->flags &
               (GPUI_SERVES_WORKERS | (wait == GPUI_FOR_FUTURE ? GPUI_IN_THREAD_POOL : 0));
    }
    return (helper->flags & (GPUI_SERVES_WORKERS | GPUI_HANDS_OVER | GPUI_NAMED_FOR_INPUT)) ||
           goes_with(awaited, helper, wait);
}

static enum gpui_python_wait usual_wait(const struct gpui_awaited_threads *awaited) {
    enum gpui_python_wait usual = GPUI_FOR_WORKERS;
    double all = 0;
    for (enum gpui_python_wait wait = 0; wait < GPUI_PYTHON_WAITS; wait++) {
        all += awaited->recent_looks[wait];
        usual = wait > usual && awaited->recent_looks[wait] > awaited->recent_looks[usual] ? wait
                                                                                           : usual;
    }
    return awaited->recent_looks[usual] > MIN_WAITING_SHARE * all ? usual : GPUI_NO_WAIT;
}

static bool explains(const struct gpui_awaited_threads *awaited,
                     const struct gpui_helper_history *helper, enum gpui_python_wait wait) {
    return keeps_pace(awaited, helper) &&
           working_share(awaited, helper, wait) >= MIN_EXPLAINING_SHARE;
}

static struct gpui_explainers count_explainers(const struct gpui_awaited_threads *awaited,
                                               enum gpui_python_wait wait) {
    struct gpui_explainers count = {0};
    for (size_t i = 0; i < awaited->helpers.count; i++) {
        const struct gpui_helper_history *helper = &awaited->helpers.items[i];
        if (helper->is_worker) {
            count.workers += keeps_pace(awaited, helper);
        } else if (explains(awaited, helper, wait)) {
            bool tied = is_tied(awaited, helper, wait);
            count.tied += tied;
            count.untied += !tied && helper->has_frames;
        }
    }
    return count;
}

void gpui_awaited_threads_read(struct gpui_awaited_threads *awaited,
                               const struct gpui_profile *profile,
                               const struct gpui_window_samples *samples) {
    awaited->since_ns = awaited->now_ns ? awaited->since_ns : samples->window.start_ns;
    awaited->now_ns = samples->window.end_ns;
    put_in_order(awaited, samples);
    for (size_t i = 0; i < awaited->in_order.count; i++) {
        const struct gpui_sample *sample = awaited->in_order.items[i];
        if (end_of(sample) >= awaited->pending_ns + GPUI_SWEEP_NS) {
            count_pending(awaited);
        }
        if (gpui_thread_record(sample)->pid ||
            !gpui_is_submitter(profile, gpui_thread_record(sample)->tid)) {
            note_helper(awaited, sample);
            continue;
        }
        // Of threads that share the step, the one that is awake or has a definite wait speaks.
        enum gpui_python_wait wait = wait_of(awaited, sample);
        if (!awaited->pending_ns || awaited->pending == GPUI_OTHER_WAIT || wait == GPUI_NO_WAIT) {
            awaited->pending = wait;
        }
        awaited->pending_ns = awaited->pending_ns ? awaited->pending_ns : end_of(sample);
    }
    count_pending(awaited);
    awaited->usual = usual_wait(awaited);
    if (awaited->usual != GPUI_NO_WAIT) {
        awaited->explainers = count_explainers(awaited, awaited->usual);
    }
}

// Of a thread that nothing ties to the wait. `others` leaves it out.
static enum gpui_tie tie_by_default(const struct gpui_awaited_threads *awaited,
                                    enum gpui_python_wait wait, struct gpui_explainers others) {
    // Whoever ends the waits may not have been sampled yet.
    bool is_early = (double)gpui_between(awaited->since_ns, awaited->now_ns) < SELDOM_SAMPLED_NS;
    switch (wait) {
    case GPUI_FOR_WORKERS:
    case GPUI_FOR_FUTURE:
        return is_early || others.workers || others.tied ? GPUI_BYSTANDER : GPUI_DOUBTFUL;
    case GPUI_FOR_EVENT: // someone must set it
        return is_early || others.tied || others.untied ? GPUI_BYSTANDER : GPUI_DOUBTFUL;
    case GPUI_FOR_EVENT_OR_TIME:
        return GPUI_BYSTANDER;
    case GPUI_FOR_TIME:
        return GPUI_DOUBTFUL;
    default: // a producer that never gets ahead is hardly ever seen at its queue
        return others.tied || others.untied ? GPUI_DOUBTFUL : GPUI_AWAITED;
    }
}

enum gpui_tie gpui_tie_of(const struct gpui_awaited_threads *awaited, uint64_t tid) {
    enum gpui_python_wait wait = awaited->usual;
    const struct gpui_helper_history *helper =
        wait == GPUI_NO_WAIT ? NULL : GPUI_MAP_FIND(awaited->helpers, tid, 0, 0);
    struct gpui_explainers others = awaited->explainers;
    // A thread with no frames may be of a native pool that works for one that is tied.
    if (!helper || helper->is_worker || is_tied(awaited, helper, wait) ||
        (!helper->has_frames && others.tied)) {
        return GPUI_AWAITED;
    }
    others.untied -= helper->has_frames && explains(awaited, helper, wait);
    return tie_by_default(awaited, wait, others);
}

static bool is_writer(const struct gpui_helper_history *helper) {
    return !(helper->flags & (GPUI_SERVES_WORKERS | GPUI_NAMED_FOR_INPUT)) &&
           ((helper->flags & GPUI_NAMED_FOR_OUTPUT) || helper->bytes_written_over_read > 0);
}

const struct gpui_thread_sample *gpui_find_awaited_writer(struct gpui_awaited_threads *awaited,
                                                          const struct gpui_profile *profile,
                                                          const struct gpui_sample *look) {
    enum gpui_python_wait wait = wait_of(awaited, look);
    if ((wait != GPUI_FOR_EVENT && wait != GPUI_FOR_EVENT_OR_TIME && wait != GPUI_FOR_CONDITION) ||
        awaited->step_ns <= 0 || (role_of(awaited, look).flags & GPUI_NAMED_FOR_INPUT)) {
        return NULL;
    }
    // The only one that goes with the waits, or else the only one at work in them.
    const struct gpui_helper_history *found[2] = {0};
    unsigned counts[2] = {0};
    for (size_t i = 0; i < awaited->helpers.count; i++) {
        const struct gpui_helper_history *helper = &awaited->helpers.items[i];
        if (!helper->is_worker && helper->has_frames && !(helper->flags & GPUI_SERVES_WORKERS) &&
            working_share(awaited, helper, wait) >= MIN_EXPLAINING_SHARE &&
            gpui_last_sampled_ns(profile, helper->working.tid) + GPUI_SWEEP_NS > end_of(look)) {
            bool goes = goes_with(awaited, helper, wait);
            found[goes] = helper;
            counts[goes]++;
        }
    }
    bool goes = counts[true] > 0;
    // A wait with a time limit may end with no thread's doing.
    bool stands_out = counts[goes] == 1 &&
                      (goes || !(gpui_thread_record(look)->lock_flags & GPUI_WAIT_HAS_LIMIT));
    return stands_out && is_writer(found[goes]) &&
                   !gpui_takes_steps(profile, found[goes]->working.tid)
               ? &found[goes]->working
               : NULL;
}

void gpui_awaited_threads_free(struct gpui_awaited_threads *awaited) {
    GPUI_MAP_FREE(awaited->helpers);
    GPUI_MAP_FREE(awaited->roles);
    free((void *)awaited->in_order.items);
}
