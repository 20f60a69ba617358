// What the profiler cost the job. The cost is measured where the run has steps without it, and is otherwise
// estimated from the number of events. docs/reference/performance.md gives the estimate's accuracy.
#pragma once

#include "report/analyse/host/steps.h"

namespace torchprof {

struct OwnCost {
  // Estimated CPU time on all threads of the main process, without GPU tracing.
  Nanos estimated{};
  std::optional<Nanos> estimated_per_step;
  // The median recorded step minus the median of the steps with the least overhead. Unset with too few of
  // them.
  std::optional<Nanos> measured_per_step;
  // How much longer a recorded step takes than it would without the profiler, GPU tracing included.
  std::optional<Nanos> per_step;
  bool is_measured = false;      // no part of `per_step` is an estimate
  std::optional<Nanos> in_mean;  // the part of the mean step that is the profiler's
  std::string advice;            // how to get steps without that cost; empty if it is small
};

// `gpu_idle` is the idle time of the busiest GPU in a recorded step. A slower host can cost no more than
// that.
OwnCost estimate_own_cost(const Profile& profile, const ProcessAttribution& source,
                          const std::optional<LoopFigures>& loop, const std::vector<StepRow>& steps,
                          std::optional<Nanos> gpu_idle);

}  // namespace torchprof
