// peer-wait: it waited in an exchange for a rank that came later. ranks/summary.c adds what held
// that rank up.
#include "tools/analysis/causes/blame.h"
#include "tools/analysis/causes/cause.h"
#include "tools/analysis/phrases.h"

void gpui_cause_peer_wait(struct gpui_excess *excess, struct gpui_finding *finding) {
    double waited_ns = GPUI_NOW(excess, bucket_ns[GPUI_BUCKET_PEER_WAIT]);
    finding->ns_per_step = gpui_claim(excess, GPUI_POOL_PEER_WAIT, waited_ns);
    if (finding->ns_per_step <= 0) {
        return;
    }
    finding->alone_ns = finding->ns_per_step;
    gpui_blame(excess, finding, GPUI_PEERS, 1, GPUI_BLAME_OTHERS);
    gpui_finding_rank_culprits(finding);
    gpui_say(
        &finding->evidence,
        "Of its exchanges in a step, %s go to waiting for a later rank, and %s to the transfer.",
        gpui_time_phrase(waited_ns).text,
        gpui_time_phrase(GPUI_NOW(excess, bucket_ns[GPUI_BUCKET_EXCHANGE])).text);
}
