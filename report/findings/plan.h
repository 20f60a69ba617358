// Puts a rank's fixes in the order in which to make them. Each is the one that gains most after those before
// it.
#pragma once

#include "report/results/finding.h"

namespace torchprof {

// `findings` are those of examine_rank(). The plan is empty unless it has a finding that is reported.
std::vector<PlanStep> make_plan(const Replay& replay, const std::vector<Finding>& findings);

}  // namespace torchprof
