// Says in one sentence what limits a rank's speed, so that even a run without findings has a verdict.
#pragma once

#include "report/results/summary.h"

namespace torchprof {

// Returns nothing if too little of the rank was recorded.
std::string describe_bound(const RankSummary& rank);

}  // namespace torchprof
