// What timing its nodes adds to a graph in the opening. That falls on the GPU, where no call shows
// it, so it is taken from the job's pace just before the opening ends and just after.
#ifndef GPUI_BUDGET_GRAPH_COST_H
#define GPUI_BUDGET_GRAPH_COST_H

#include "libgpuinterpose/budget/policy.h"

struct gpui_graph_cost {
    double graphs; // these two: of the whole opening
    double nodes;
    double late_ns; // these three: of its end
    double late_calls;
    double late_graphs;
    double call_ns; // the first pace after it; 0: not known
};

// For each whole round of the opening. `host_ns` is what recording cost the job's threads in it.
void gpui_graph_cost_add(struct gpui_graph_cost *cost, const struct gpui_round *round,
                         double graphs, double host_ns);

// An estimate while `usual_call_ns` is 0.
double gpui_graph_cost_ns(struct gpui_graph_cost *cost, double usual_call_ns);

#endif
