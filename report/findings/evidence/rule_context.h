// The input of a rule that examines one rank, and the functions with which every rule fills in a finding.
#pragma once

#include <fmt/format.h>

#include "report/io/readable.h"
#include "report/results/summary.h"

namespace torchprof {

struct RuleContext {
  const Profile& profile;
  const Attribution& attribution;
  const RankSummary& rank;
  // The time over which recurring costs are measured: the typical steps, or the windows if there are none.
  IntervalSet typical;
  int64_t typical_steps = 0;
  // The step that the timeline shows, where findings prefer to point. Without one, all of `typical`.
  Interval shown;
};

// Sets the time that a fix would save, given the cost measured over `steps` steps (0 if there are no steps).
inline void set_saving(const RankSummary& rank, Nanos cost, int64_t steps, Finding& finding) {
  finding.recoverable = cost;
  if (steps == 0) return;
  finding.recoverable_per_step = cost / steps;
  finding.recoverable = cost / steps * std::max(rank.loop->kinds.front().steps, steps);
}

template <typename... Args>
void add_evidence(Finding& finding, fmt::format_string<Args...> sentence, Args&&... args) {
  finding.evidence.push_back(fmt::format(sentence, std::forward<Args>(args)...));
}

}  // namespace torchprof
