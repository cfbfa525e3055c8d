// peer-wait: it waited in an exchange for a rank that came later. The report adds what held
// that rank up.
#include "tools/analysis/causes/blame.h"

static void claim(struct gpui_excess *excess, struct gpui_finding *finding) {
    double waited_ns = GPUI_NOW(excess, bucket_ns[GPUI_BUCKET_PEER_WAIT]);
    finding->ns_per_step = gpui_claim(excess, GPUI_POOL_PEER_WAIT, waited_ns);
    finding->alone_ns = finding->ns_per_step;
    gpui_blame(excess, finding, GPUI_PEERS, 1, GPUI_BLAME_OTHERS);
}

const struct gpui_cause gpui_cause_peer_wait = {
    .name = "peer-wait", .origin = GPUI_FROM_OUTSIDE, .claim = claim};
