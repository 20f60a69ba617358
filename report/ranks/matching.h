// Matches each collective with the same collective on the other ranks. A rank's waiting time is its call's
// length minus the shortest length among the ranks, so no figure depends on a common clock.
#pragma once

#include "report/ranks/rank_comparison.h"

namespace torchprof {

// Compares the largest set of ranks that share a round, in all the rounds that they share. It fills in each
// matched call's waiting and each compared rank's totals, and adds a notice about what could not be matched.
void match_ranks(Summary& summary);

}  // namespace torchprof
