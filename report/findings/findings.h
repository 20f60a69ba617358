// Applies the rules in rules.h, and sorts their findings by priority.
#pragma once

#include "report/results/summary.h"

namespace torchprof {

// Includes the minor findings. The order is that in which their edits must be applied.
std::vector<Finding> examine_rank(const Profile& profile, const Attribution& attribution,
                                  const RankSummary& rank, const Replay& replay);

std::vector<std::string_view> finding_ids();

// Applies the rules that compare ranks, and returns their findings together with each rank's, largest first.
// A finding that several ranks share is listed once, for the rank where it is largest.
std::vector<Finding> examine_run(const Summary& summary);

}  // namespace torchprof
