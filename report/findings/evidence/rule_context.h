// The input of a rule that examines one rank, and the functions with which every rule fills in a finding.
#pragma once

#include <fmt/format.h>

#include "report/io/readable.h"
#include "report/replay/scenario.h"
#include "report/results/summary.h"

namespace torchprof {

struct RuleContext {
  const Profile& profile;
  const Attribution& attribution;
  const RankSummary& rank;
  const RunPhases& phases;
  const Replay& replay;
  // The time over which recurring costs are measured: the typical steps, or the windows if there are none.
  IntervalSet typical;
  int64_t typical_steps = 0;
  // The step that the timeline shows, where findings prefer to point. Without one, all of `typical`.
  Interval shown;
  Nanos gap{};  // the time between two steps, if `typical` includes it

  // What the time of `typical` would be if those steps were as long as the mean step. Shares are of this
  // time.
  [[nodiscard]] Nanos whole() const {
    return typical_steps > 0 ? (rank.loop->mean().value_or(Nanos()) + gap) * typical_steps
                             : total_length(typical);
  }
  // What a figure of the replay is a share of: the mean step, or without steps, the recorded time.
  [[nodiscard]] Nanos one_step() const {
    return replay.has_steps() ? rank.loop->mean().value_or(Nanos()) + replay.steps().gap
                              : replay.steps().recorded_step;
  }
  // For example, "12.0 ms a step (15%)".
  [[nodiscard]] std::string readable_part(Nanos per_step) const {
    return fmt::format("{} {} ({})", readable_time(per_step), replay.has_steps() ? "a step" : "in total",
                       readable_share(per_step, one_step()));
  }
};

// The time that `steps` mean steps take, or `otherwise` if there are no steps.
inline Nanos time_of_steps(const RankSummary& rank, int64_t steps, Nanos otherwise) {
  return steps > 0 && rank.loop && rank.loop->mean() ? *rank.loop->mean() * steps : otherwise;
}

// Sets the time that a fix would save, given the cost measured over `steps` steps (0 if there are no steps).
inline void set_saving(const RankSummary& rank, Nanos cost, int64_t steps, Finding& finding, Nanos gap = {}) {
  finding.recoverable = cost;
  if (steps == 0) return;
  const Nanos step = time_of_steps(rank, 1, cost / steps) + gap;
  const Nanos saving = std::min(cost / steps, step);
  finding.recoverable_per_step = saving;
  finding.step_share = share_of(saving, step);
  finding.recoverable = saving * std::max(rank.loop->kinds.front().steps, steps);
}

// Gives the finding its fix, and the saving that the replay predicts for it. Returns that saving, per step.
inline Nanos predict(const RuleContext& context, Edit edit, double min_share, Finding& finding) {
  const Nanos gain = context.replay.gain(edit);
  set_saving(context.rank, gain, context.replay.has_steps() ? 1 : 0, finding, context.replay.steps().gap);
  finding.edit = std::move(edit);
  finding.min_share = min_share;
  finding.is_minor = share_of(gain, context.one_step()) < min_share;
  return gain;
}

// The saving that predict() gave, as RuleContext::readable_part() words it.
inline std::string readable_gain(const RuleContext& context, const Finding& finding) {
  return context.readable_part(finding.recoverable_per_step.value_or(finding.recoverable.value_or(Nanos())));
}

template <typename... Args>
void add_evidence(Finding& finding, fmt::format_string<Args...> sentence, Args&&... args) {
  finding.evidence.push_back(fmt::format(sentence, std::forward<Args>(args)...));
}

}  // namespace torchprof
