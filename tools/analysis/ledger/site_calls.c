#include "tools/analysis/ledger/site_calls.h"

#include <string.h>

// A prefetch thread's waits are not the job's, unless its submitters leave all waiting to others.
static bool holds_job_up(const struct gpui_open_window *window, uint64_t tid) {
    const struct gpui_profile *profile = window->rows->profile;
    uint64_t python_tid = window->callers.python_tid;
    return tid == python_tid || gpui_is_submitter(profile, tid) ||
           gpui_is_native_thread(&window->callers, tid) ||
           (!python_tid && profile->threads.count && !profile->threads.items[0].waits);
}

static void next_call(struct gpui_call_sites_pass *pass, struct gpui_open_window *window,
                      uint64_t now_ns) {
    const struct gpui_profile *profile = window->rows->profile;
    struct gpui_stacked_call *call = &pass->call;
    do {
        if (!gpui_next_stacked_call(&profile->stack_log, &pass->reader, call)) {
            call->start_ns = call->end_ns = UINT64_MAX;
            return;
        }
    } while (call->end_ns <= now_ns || !holds_job_up(window, call->tid));
    pass->site =
        (struct gpui_site){.stack = (uint32_t)call->kind.stack,
                           .api = (uint16_t)call->kind.api,
                           .result = (uint16_t)call->kind.result,
                           .op = (uint8_t)gpui_api_of(&profile->process->names, call->kind.api)->op,
                           .source = GPUI_SITE_CALL,
                           .is_pageable = call->kind.is_pageable};
}

static void book(struct gpui_call_sites_pass *pass, struct gpui_open_window *window,
                 enum gpui_bucket bucket, bool is_costly, double time_ns) {
    if (time_ns > 0) {
        struct gpui_site site = pass->site;
        site.caller =
            (uint32_t)gpui_caller_at(&window->callers, pass->call.tid, pass->call.start_ns);
        site.bucket = (uint8_t)bucket;
        site.is_costly = is_costly;
        gpui_book_site(window, site, time_ns * (double)pass->call.weight);
    }
}

// Without what others took, the wait would have been shorter by that, so that comes first.
void gpui_finish_calls(struct gpui_call_sites_pass *pass, struct gpui_open_window *window) {
    for (int is_lost = 1; pass->waited_ns > 0 && is_lost >= 0; is_lost--) {
        double all_ns = 0;
        for (int bucket = 0; bucket < GPUI_BUCKET_IN_CALL; bucket++) {
            all_ns += pass->backlog_ns[bucket][is_lost];
        }
        double share = gpui_ratio(gpui_take(&pass->waited_ns, all_ns), all_ns);
        for (enum gpui_bucket bucket = 0; bucket < GPUI_BUCKET_IN_CALL; bucket++) {
            double *backlog_ns = &pass->backlog_ns[bucket][is_lost];
            book(pass, window, bucket, is_lost, gpui_take(backlog_ns, share * *backlog_ns));
        }
    }
    pass->waited_ns = 0;
}

void gpui_place_in_calls(struct gpui_call_sites_pass *pass, struct gpui_open_window *window,
                         struct gpui_interval part, enum gpui_bucket bucket, double lost_share) {
    const struct gpui_stacked_call *call = &pass->call;
    if (bucket == GPUI_BUCKET_IN_CALL && pass->has_backlog) {
        gpui_finish_calls(pass, window);
        memset(pass->backlog_ns, 0, sizeof pass->backlog_ns);
        pass->has_backlog = false;
    }
    while (call->start_ns < part.end_ns) {
        uint64_t until_ns = gpui_max(part.start_ns, gpui_min(call->end_ns, part.end_ns));
        double inside_ns = (double)gpui_between(gpui_max(call->start_ns, part.start_ns), until_ns);
        gpui_add_site_backlog(pass, bucket, lost_share, until_ns - part.start_ns);
        part.start_ns = until_ns;
        if (bucket == GPUI_BUCKET_IN_CALL) {
            book(pass, window, bucket, true, inside_ns);
        } else if (gpui_is_waiting_call(call)) {
            pass->waited_ns += inside_ns;
        }
        if (call->end_ns > part.end_ns) {
            return;
        }
        gpui_finish_calls(pass, window);
        next_call(pass, window, until_ns);
    }
    gpui_add_site_backlog(pass, bucket, lost_share, part.end_ns - part.start_ns);
}
