// What the loop's thread was doing at each moment. While that thread waits in backward(), its autograd
// threads stand in for it, so the host is one chain of activities.
#pragma once

#include "report/attribute/attribution.h"
#include "report/replay/graph.h"

namespace torchprof {

struct HostActivity : Interval {
  TaskKind kind{};
  SpanPlace place;  // the fetch, the collective, or the operator that the program or autograd called
};

// The activities are in order, and do not overlap. The time between them is outside any operator.
std::vector<HostActivity> list_host_activities(const Names& names, const ProcessAttribution& source,
                                               int64_t tid, const IntervalSet& time);

}  // namespace torchprof
