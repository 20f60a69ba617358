// Fills in what markers cannot say about the steps, from the recorded spans: where the first step began,
// where the last one ended, and each step's time by range. Where there was no marker at all, it infers the
// steps.
#pragma once

#include "report/steps/module_steps.h"

namespace torchprof {

struct StepEvidence {
  const Process& process;  // nested and linked
  IntervalSet intact;      // when every span was recorded, and has been kept
  Interval life;
  std::optional<Interval> open_step;  // a recorded step that had begun and not ended
  std::span<const ModuleCall> module_calls;
  bool may_infer = false;  // false if the user named a marker
  bool recorded_whole_run = false;
};

// Adds any notices to the profile.
void complete_steps(const StepEvidence& evidence, Loop& loop, Profile& profile);

}  // namespace torchprof
