// Replays several ranks together. A collective that they share ends when the last of them has reached it and
// its transfer is done, so a change on one rank changes what the others wait for.
#pragma once

#include "report/replay/graph.h"

namespace torchprof {

struct JoinedRank {
  const Graph* graph = nullptr;
  const Timing* timing = nullptr;
};

// One rank's part in a collective.
struct CollectiveMember {
  size_t rank = 0;
  size_t task = 0;
};

// Returns the step time of the slowest rank. The graphs must hold the same steps.
Nanos joint_step_time(std::span<const JoinedRank> ranks,
                      const std::vector<std::vector<CollectiveMember>>& collectives);

}  // namespace torchprof
