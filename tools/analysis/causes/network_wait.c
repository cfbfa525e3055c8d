// network-wait: the job, or a loader that it waited for, was blocked on a network file system or on
// a connection that it had opened.
#include "tools/analysis/causes/cause.h"

void gpui_cause_network_wait(struct gpui_excess *excess, struct gpui_finding *finding) {
    const struct gpui_ledger *ledger = excess->ledger;
    finding->ns_per_step = excess->baseline ? gpui_claim_blocked(excess, GPUI_BUCKET_NETWORK, 1)
                                            : gpui_visible_ns(excess, GPUI_BUCKET_NETWORK);
    finding->alone_ns = finding->ns_per_step; // nothing here tells what the other end would do
    bool through_loader =
        ledger->loaders.costly_ns[GPUI_BUCKET_NETWORK] > ledger->bucket_ns[GPUI_BUCKET_NETWORK];
    gpui_say(&finding->evidence, "%s blocked on %s for %.2f ms a step%s",
             through_loader ? "It waits for its loaders, which were" : "It was",
             ledger->storage.remote ? ledger->storage.remote : "the network",
             gpui_ms(GPUI_NOW(excess, blocked_ns[GPUI_BUCKET_NETWORK]) +
                     GPUI_NOW(excess, loaders.state_ns[GPUI_BUCKET_NETWORK])),
             excess->baseline ? "," : ".");
    if (excess->baseline) {
        gpui_say(&finding->evidence, "against %.2f in the baseline.",
                 gpui_ms(GPUI_BEFORE(excess, blocked_ns[GPUI_BUCKET_NETWORK]) +
                         GPUI_BEFORE(excess, loaders.state_ns[GPUI_BUCKET_NETWORK])));
    }
    gpui_say(&finding->evidence, "Who else loads the other end cannot be seen from here.");
    gpui_say(&finding->advice,
             "Copy its data to a local disk first, or fetch further ahead with more loader "
             "workers. To see how the other end answers: `ss -tinp`, or for NFS, `nfsiostat 1`.");
}
