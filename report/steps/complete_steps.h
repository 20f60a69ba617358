// Uses the recorded spans to add what step markers do not give: the first step's start, the last step's end,
// and each step's time per range. Infers the steps if the program has no marker.
#pragma once

#include "report/steps/module_steps.h"

namespace torchprof {

struct StepEvidence {
  const Process& process;  // nested and linked
  IntervalSet intact;      // when every span was recorded and none was evicted
  Interval life;
  std::optional<Interval> open_step;  // a recorded step that had begun and not ended
  std::span<const ModuleCall> module_calls;
  bool may_infer = false;  // whether a repeating pattern of operators may stand in for a marker
  bool recorded_whole_run = false;
};

void complete_steps(const StepEvidence& evidence, Loop& loop, Profile& profile);
// Adds the time per range to each step that lacks it and lies in `intact`.
void total_ranges(const Process& process, const Names& names, const IntervalSet& intact, Loop& loop);

}  // namespace torchprof
