// Applies the rules, and ranks what they find.
#pragma once

#include "report/results/summary.h"

namespace torchprof {

std::vector<Finding> examine_rank(const Profile& profile, const Attribution& attribution,
                                  const RankSummary& rank);

// Largest first. One that several ranks have is given once, for the rank where it is largest.
std::vector<Finding> rank_findings(std::vector<Finding> findings);

}  // namespace torchprof
