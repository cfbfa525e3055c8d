#include "tools/analysis/causes/side_threads.h"

#include "tools/analysis/causes/blame.h"

// The step waited in whichever call came next.
static bool is_waiting_call(const struct gpui_site *site) {
    return site->source == GPUI_SITE_CALL &&
           (site->bucket == GPUI_BUCKET_COPY || site->bucket == GPUI_BUCKET_GPU_WAIT);
}

static bool is_stalled_call(const struct gpui_site *site) {
    return site->source == GPUI_SITE_CALL && site->bucket == GPUI_BUCKET_IN_CALL;
}

void gpui_claim_with_side_threads(struct gpui_excess *excess, struct gpui_finding *finding,
                                  enum gpui_resource resource,
                                  void (*claim_others)(struct gpui_excess *,
                                                       struct gpui_finding *)) {
    bool of_link = resource == GPUI_THREAD_LINK;
    double grown_ns = of_link ? GPUI_GROWTH(excess, side_threads.link_ns)
                              : GPUI_GROWTH(excess, side_threads.driver_ns);
    if (!gpui_is_much_between_threads(excess, grown_ns)) {
        grown_ns = 0;
    }
    enum gpui_pool pool = excess->ledger->coarse ? GPUI_POOL_GPU_WAIT : GPUI_POOL_COPY;
    double own_ns =
        of_link ? gpui_claim(excess, pool, grown_ns) : gpui_claim_on_core(excess, grown_ns);
    claim_others(excess, finding);
    if (own_ns <= 0) {
        return;
    }
    finding->ns_per_step += own_ns;
    finding->alone_ns += own_ns;
    double share = own_ns / finding->ns_per_step;
    finding->unnamed *= 1 - share;
    for (size_t i = 0; i < finding->culprits.count; i++) {
        finding->culprits.items[i].share *= 1 - share;
    }
    gpui_blame(excess, finding, resource, share, GPUI_BLAME_OTHERS);
    if (share > 0.5) {
        finding->sites = gpui_share_among(excess->ledger, excess->baseline,
                                          of_link ? is_waiting_call : is_stalled_call, own_ns);
    }
}
