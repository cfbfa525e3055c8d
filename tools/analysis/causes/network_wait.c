// network-wait: the job, or a loader that it waited for, was blocked on a network file system or on
// a connection that it had opened.
#include "tools/analysis/causes/cause.h"

static double blocked_ns(const struct gpui_ledger *ledger) {
    return gpui_per_step(ledger, ledger->sums.blocked_ns[GPUI_BUCKET_NETWORK] +
                                     ledger->sums.loaders.state_ns[GPUI_BUCKET_NETWORK]);
}

static void explain(const struct gpui_ledger *ledger, struct gpui_finding *finding) {
    finding->alone_ns = finding->ns_per_step; // nothing here tells what the other end would do
    bool through_loader = ledger->sums.loaders.costly_ns[GPUI_BUCKET_NETWORK] >
                          ledger->sums.bucket_ns[GPUI_BUCKET_NETWORK];
    gpui_say(&finding->evidence, "%s blocked on %s for %.2f ms a step.",
             through_loader ? "It waits for its loaders, which were" : "It was",
             ledger->rows->remote ? ledger->rows->remote : "the network",
             gpui_ms(blocked_ns(ledger)));
    gpui_say(&finding->evidence, "Who else loads the other end cannot be seen from here.");
    gpui_say(&finding->advice,
             "Copy its data to a local disk first, or fetch further ahead with more loader "
             "workers. To see how the other end answers: `ss -tinp`, or for NFS, `nfsiostat 1`.");
}

void gpui_cause_network_wait(struct gpui_excess *excess, struct gpui_finding *finding) {
    finding->ns_per_step = gpui_claim_blocked(excess, GPUI_BUCKET_NETWORK, 1);
    explain(excess->ledger, finding);
    gpui_say(&finding->evidence, "In the baseline it was %.2f ms.",
             gpui_ms(blocked_ns(excess->baseline)));
}

void gpui_cost_network_wait(const struct gpui_ledger *ledger, struct gpui_finding *finding) {
    finding->ns_per_step =
        gpui_per_step(ledger, ledger->sums.bucket_ns[GPUI_BUCKET_NETWORK] +
                                  ledger->sums.loaders.costly_ns[GPUI_BUCKET_NETWORK]);
    explain(ledger, finding);
}
