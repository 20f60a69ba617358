// What a rule that looks at one rank is given.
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

}  // namespace torchprof
