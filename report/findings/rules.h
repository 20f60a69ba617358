// The rules that look at one rank, each in a file of its own, and what they are given.
#pragma once

#include "report/results/summary.h"

namespace torchprof {

struct Subject {
  const Profile& profile;
  const Attribution& attribution;
  const RankSummary& rank;
  // The stretches that a recurring cost is measured over: the typical steps, or without any, the windows.
  IntervalSet typical;
  int64_t typical_steps = 0;
  // The typical step that the timeline shows, in which a sighting is best. Without one, all of `typical`.
  Interval shown;

  // Fills in what a finding would win back, from what it costs within `typical`.
  void extrapolate(Nanos cost, Finding& finding) const;
};

// Each gives its findings, with no need to set their id or rank.
using Findings = std::vector<Finding>;
Findings find_input_bound(const Subject& subject);
Findings find_launch_bound(const Subject& subject);
Findings find_sync_in_loop(const Subject& subject);
Findings find_copy_in_loop(const Subject& subject);
Findings find_pageable_copy(const Subject& subject);
Findings find_tensor_cores_unused(const Subject& subject);
Findings find_recompilation(const Subject& subject);
Findings find_slow_step(const Subject& subject);
Findings find_memory_growth(const Subject& subject);
Findings find_memory_near_limit(const Subject& subject);
Findings find_unfinished(const Subject& subject);

}  // namespace torchprof
