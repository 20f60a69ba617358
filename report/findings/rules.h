// The rules that look at one rank, each in a file of its own, and what they are given.
#pragma once

#include "report/results/summary.h"

namespace torchprof {

struct RuleContext {
  const Profile& profile;
  const Attribution& attribution;
  const RankSummary& rank;
  // The stretches that a recurring cost is measured over: the typical steps, or without any, the windows.
  IntervalSet typical;
  int64_t typical_steps = 0;
  // The typical step that the timeline shows, in which a location is best. Without one, all of `typical`.
  Interval shown;

  // Fills in what a finding would win back, from what it costs within `typical`.
  void extrapolate(Nanos cost, Finding& finding) const;
};

// Each gives its findings, with no need to set their id or rank.
using Findings = std::vector<Finding>;
Findings find_input_bound(const RuleContext& context);
Findings find_launch_bound(const RuleContext& context);
Findings find_sync_in_loop(const RuleContext& context);
Findings find_copy_in_loop(const RuleContext& context);
Findings find_pageable_copy(const RuleContext& context);
Findings find_tensor_cores_unused(const RuleContext& context);
Findings find_recompilation(const RuleContext& context);
Findings find_slow_step(const RuleContext& context);
Findings find_memory_growth(const RuleContext& context);
Findings find_memory_near_limit(const RuleContext& context);
Findings find_unfinished(const RuleContext& context);

}  // namespace torchprof
