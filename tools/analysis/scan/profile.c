#include "tools/analysis/scan/profile.h"

#include "tools/trace/demangle.h"

void gpui_profile_free(struct gpui_profile *profile) {
    gpui_table_free(&profile->kernels);
    gpui_table_free(&profile->copies);
    gpui_table_free(&profile->apis);
    gpui_table_free(&profile->stacks);
    GPUI_MAP_FREE(profile->fastest.times);
    GPUI_MAP_FREE(profile->fastest.kernels);
    GPUI_MAP_FREE(profile->threads);
    gpui_word_index_free(&profile->step_threads);
    free(profile->devices.items);
    GPUI_MAP_FREE(profile->failures);
    gpui_call_log_free(&profile->call_log);
    gpui_call_log_free(&profile->window_log);
    gpui_windows_seen_free(&profile->windows);
    gpui_stack_log_free(&profile->stack_log);
    gpui_transfers_free(&profile->transfers);
    gpui_allocations_free(&profile->allocations);
    free(profile);
}

char *gpui_kernel_title(const struct gpui_process *process, uint64_t key) {
    const char *name = key == GPUI_GRAPH_KEY ? "(graphs)" : gpui_text(&process->names, key);
    return gpui_demangle(name[0] ? name : "(unnamed kernel)");
}

// A summary names one device, though its thread may have served several. So summaries count only
// where too few launches have records.
uint32_t gpui_count_busy_gpus(const struct gpui_profile *profile) {
    enum {
        ENOUGH_RECORDS = 20
    };
    uint64_t records = 0;
    for (size_t i = 0; i < GPUI_MAX_GPUS; i++) {
        records += profile->launches_by_device[i];
    }
    uint64_t launches[GPUI_MAX_GPUS];
    uint64_t most = 0;
    for (size_t i = 0; i < GPUI_MAX_GPUS; i++) {
        launches[i] = profile->launches_by_device[i] +
                      (records < ENOUGH_RECORDS ? profile->summarised_by_device[i] : 0);
        most = gpui_max(most, launches[i]);
    }
    uint32_t count = 0;
    for (size_t i = 0; i < GPUI_MAX_GPUS; i++) {
        count += (double)launches[i] > GPUI_MIN_SUBMITTER_SHARE * (double)most;
    }
    return count ? count : 1;
}

bool gpui_is_submitter(const struct gpui_profile *profile, uint64_t tid) {
    const struct gpui_thread *threads = profile->threads.items;
    for (size_t i = 0; i < profile->threads.count; i++) {
        if ((double)threads[i].submissions <
            GPUI_MIN_SUBMITTER_SHARE * (double)threads[0].submissions) {
            break;
        }
        if (threads[i].tid == tid) {
            return true;
        }
    }
    return false;
}

void gpui_find_step_threads(struct gpui_profile *profile) {
    uint64_t most = 0;
    for (size_t i = 0; i < profile->threads.count; i++) {
        most = gpui_max(most, profile->threads.items[i].units);
    }
    for (size_t i = 0; i < profile->threads.count; i++) {
        const struct gpui_thread *thread = &profile->threads.items[i];
        if (most ? (double)thread->units >= GPUI_MIN_SUBMITTER_SHARE * (double)most
                 : gpui_is_submitter(profile, thread->tid)) {
            gpui_word_add(&profile->step_threads, thread->tid, 0, 0);
        }
    }
}

bool gpui_takes_steps(const struct gpui_profile *profile, uint64_t tid) {
    return gpui_word_find(&profile->step_threads, tid, 0, 0) != SIZE_MAX;
}
