// The profiler's overhead on the job. The estimate adds a fixed cost per recorded event, and
// docs/reference/performance.md gives its accuracy. Overhead is never subtracted from any reported time.
#pragma once

#include "report/analyse/host/steps.h"

namespace torchprof {

struct OwnCost {
  // Estimated CPU time on all threads of the main process, excluding CUPTI's overhead.
  Nanos estimated{};
  std::optional<Nanos> estimated_per_step;
  // The median recorded step minus the median step that was only timed. Unset with too few of the latter.
  std::optional<Nanos> measured_per_step;
};

OwnCost estimate_own_cost(const Profile& profile, const std::optional<LoopFigures>& loop,
                          const std::vector<StepRow>& steps);

}  // namespace torchprof
