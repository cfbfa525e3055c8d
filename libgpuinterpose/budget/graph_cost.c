#include "libgpuinterpose/budget/graph_cost.h"

#include "common/system/clock.h"
#include "libgpuinterpose/budget/costs.h"

#define LATE_NS (200.0 * GPUI_MS)
// A larger change of pace has another cause.
#define MOST_NODE_NS (2 * GPUI_ASSUMED_NODE_NS)

void gpui_graph_cost_add(struct gpui_graph_cost *cost, const struct gpui_round *round,
                         double graphs, double host_ns) {
    cost->graphs += graphs;
    cost->nodes += round->window_nodes;
    if (cost->graphs > graphs) { // the round of the first graph has the job's start in it
        double kept = LATE_NS / (LATE_NS + round->elapsed_ns);
        cost->late_ns = cost->late_ns * kept + round->elapsed_ns - host_ns;
        cost->late_calls = cost->late_calls * kept + round->window_calls;
        cost->late_graphs = cost->late_graphs * kept + graphs;
    }
}

double gpui_graph_cost_ns(struct gpui_graph_cost *cost, double usual_call_ns) {
    cost->call_ns = cost->call_ns > 0 ? cost->call_ns : usual_call_ns;
    double nodes = cost->graphs > 0 ? cost->nodes / cost->graphs : 0;
    if (cost->call_ns <= 0 || cost->late_graphs < 1) {
        return nodes * GPUI_ASSUMED_NODE_NS;
    }
    double more_ns = (cost->late_ns - cost->late_calls * cost->call_ns) / cost->late_graphs;
    return more_ns < 0 ? 0 : more_ns < nodes * MOST_NODE_NS ? more_ns : nodes * MOST_NODE_NS;
}
