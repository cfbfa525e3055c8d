#include "tools/output/advice/cores.h"

#include "common/system/cores.h"

const char *gpui_starved_cores(const struct gpui_ledger *ledger, struct gpui_core_loss loss) {
    const char *cores = loss.helpers_ns > loss.submitters_ns ? ledger->rows->loader.affinity
                                                             : ledger->rows->affinity;
    return cores ? cores : "";
}

uint32_t gpui_starved_pid(const struct gpui_ledger *ledger, struct gpui_core_loss loss) {
    bool worker = loss.helpers_ns > loss.submitters_ns && ledger->rows->loader.pid;
    return worker ? (uint32_t)ledger->rows->loader.pid : ledger->process_table->job->pid;
}

cpu_set_t gpui_spare_cores(const struct gpui_ledger *ledger, const char *present, int most) {
    const struct gpui_process *process = ledger->profile->process;
    cpu_set_t granted =
        gpui_parse_cores(gpui_text(&process->names, ledger->rows->host.group.granted_cores));
    cpu_set_t idle = gpui_idle_cores(&ledger->sums.conditions);
    cpu_set_t allowed = gpui_parse_cores(present);
    cpu_set_t spare;
    CPU_ZERO(&spare);
    // A scheduler that sets no cgroup grants cores by binding alone, and the others are not the
    // job's.
    if ((process->header.flags & GPUI_SCHEDULED) &&
        (uint64_t)CPU_COUNT(&granted) >= ledger->rows->host.cores) {
        return spare;
    }
    // From the top, since the lowest cores take most interrupts.
    for (size_t core = GPUI_MAX_CORES; core-- > 0 && CPU_COUNT(&spare) < most;) {
        if (CPU_ISSET(core, &idle) && CPU_ISSET(core, &granted) && !CPU_ISSET(core, &allowed)) {
            CPU_SET(core, &spare);
        }
    }
    return spare;
}
