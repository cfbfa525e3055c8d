// The sentences of more-work.
#include <inttypes.h>

#include "tools/analysis/causes/host_work.h"
#include "tools/analysis/causes/more_work.h"
#include "tools/output/sentences/wording.h"

static bool is_notable(const struct gpui_finding *finding, double part_ns) {
    return part_ns > GPUI_NOTABLE_SHARE * finding->ns_per_step;
}

static void describe_kernels(const struct gpui_finding *finding, char **text) {
    const struct gpui_ledger *ledger = finding->ledger;
    const struct gpui_more_work *work = finding->facts;
    if (is_notable(finding, work->launches_ns)) {
        gpui_say(text, "A step has %" PRIu64 " launches, against %" PRIu64 " in the baseline.",
                 ledger->steps->period.length, finding->baseline->steps->period.length);
    }
    if (is_notable(finding, work->new_kernels_ns)) {
        gpui_say(text,
                 "It runs other kernels than the baseline did, which take %.2f ms more a step.",
                 gpui_ms(work->new_kernels_ns));
    }
    if (is_notable(finding, work->longer_kernels_ns)) {
        gpui_say(text, "Its kernels take %.2f ms more a step %s, as with larger inputs.",
                 gpui_ms(work->longer_kernels_ns),
                 ledger->sums.gpu.shared_ns > 0 ? "even when nothing interrupts them"
                                                : "with no other process seen on the GPU");
        if (gpui_clock_mhz(gpui_slowest_gpu(ledger)) <= 0) {
            gpui_say(text, "The GPU's clock was not seen, and a lower one would look the same.");
        }
    }
}

static void explain(const struct gpui_finding *finding, struct gpui_explanation *words) {
    const struct gpui_ledger *ledger = finding->ledger;
    const struct gpui_more_work *work = finding->facts;
    char **text = &words->evidence;
    if (is_notable(finding, work->host_ns)) {
        gpui_say(text,
                 "With its other arguments, its host work takes %.2f ms a step on a core, against "
                 "%.2f, with no sign of a slower host.",
                 gpui_ms(gpui_host_work_ns(ledger)), gpui_ms(gpui_host_work_ns(finding->baseline)));
    }
    describe_kernels(finding, text);
    if (is_notable(finding, work->copies_ns)) {
        gpui_say(text, "It waits for %.1f MB of copies a step, against %.1f.",
                 gpui_mb(GPUI_NOW(finding, link.bytes[GPUI_UPLOAD]) +
                         GPUI_NOW(finding, link.bytes[GPUI_DOWNLOAD])),
                 gpui_mb(GPUI_BEFORE(finding, link.bytes[GPUI_UPLOAD]) +
                         GPUI_BEFORE(finding, link.bytes[GPUI_DOWNLOAD])));
    }
    if (is_notable(finding, work->waits_ns)) {
        gpui_say(text,
                 "It waits %.2f ms longer a step for a GPU that it has to itself, at the same "
                 "clock, as with larger inputs.",
                 gpui_ms(work->waits_ns));
    }
    if (is_notable(finding, work->traffic_ns)) {
        gpui_say(text, "It reads and writes %.1f MB more a step.",
                 gpui_mb(GPUI_GROWTH(finding, storage.traffic.read_bytes) +
                         GPUI_GROWTH(finding, storage.traffic.written_bytes)));
    }
    gpui_say(text, "No neighbour is to blame for this.");
    gpui_say(
        &words->advice, "%s",
        work->same_command
            ? "Compare the two runs' inputs, settings and versions, since the command is the same."
            : "Record both runs with the same command; theirs differ.");
}

const struct gpui_wording gpui_wording_more_work = {"it does more work", GPUI_SLOW_STEP, explain};
