// All the ranks at a glance: their times in each step, the stages of a pipeline, and the hosts that stand
// out.
#pragma once

#include "report/ranks/rank_comparison.h"

namespace torchprof {

// Completes summary.comparison. Call it after the ranks' collectives have been matched.
void add_overview(Summary& summary);

}  // namespace torchprof
