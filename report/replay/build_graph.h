// Builds the graph of some recorded steps of a rank's main process. Each call that blocked is split into its
// own cost and an edge, so that the replay works out the wait anew.
#pragma once

#include "report/replay/graph.h"
#include "report/replay/replayed_steps.h"

namespace torchprof {

// What a task stands for. All of it is unset for time outside operators.
struct TaskSource {
  std::optional<SpanPlace> place;  // the host's activity
  const PlacedCall* call = nullptr;
  const PlacedEvent* work = nullptr;
};

struct BuiltGraph {
  Graph graph;
  std::vector<TaskSource> sources;  // one for each task
  Timing timing;                    // as recorded
};

BuiltGraph build_graph(const Names& names, const ProcessAttribution& source, const ReplayedSteps& steps);

}  // namespace torchprof
