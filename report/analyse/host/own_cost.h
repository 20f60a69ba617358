// What recording cost the job. The estimate prices each thing recorded; docs/reference/performance.md says
// how near it comes. Neither figure is taken off any other.
#pragma once

#include "report/analyse/host/steps.h"

namespace torchprof {

struct OwnCost {
  // CPU time in the main process, on all its threads, without CUPTI's.
  Nanos estimated{};
  std::optional<Nanos> estimated_per_step;
  // How much longer a middling recorded step is than one that was only timed, if there are enough of those.
  std::optional<Nanos> measured_per_step;
};

OwnCost estimate_own_cost(const Profile& profile, const std::optional<LoopFigures>& loop,
                          const std::vector<StepRow>& steps);

}  // namespace torchprof
