#include "report/steps/notebook_steps.h"

#include "report/model/listening.h"

namespace torchprof {

void separate_cells(Profile& profile) {
  if (profile.loop.source != StepSource::kOptimizer && profile.loop.source != StepSource::kFetch) return;
  const IntervalSet waiting = time_between_cells(profile);
  for (Step& step : profile.loop.steps) {
    // A sample's edges are inexact, so the steps next to a wait may also overlap it a little.
    const auto wait =
        std::ranges::lower_bound(waiting, step.start, {}, [](const Interval& time) { return time.middle(); });
    if (step.tid == profile.main().pid && wait != waiting.end() && step.contains(wait->middle()))
      step = {{step.end, step.end}, step.index, step.tid, false};
  }
}

}  // namespace torchprof
