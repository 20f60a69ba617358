// Divides the main process's life into start-up, steps, validation, idle time, shut-down and the rest. The
// phases do not overlap, and together they cover the run. docs/reference/run-account.md has the rules.
#pragma once

#include "report/analyse/host/steps.h"
#include "report/analyse/samples/stack_roles.h"

namespace torchprof {

enum class RunPart : uint8_t { kStartUp, kSteps, kValidation, kIdle, kOther, kShutDown };
constexpr auto kRunPartNames =
    std::to_array<std::string_view>({"start-up", "steps", "validation", "idle", "other", "shut-down"});

// Points into the profile.
class RunPhases {
 public:
  RunPhases(const Profile& profile, const std::optional<LoopFigures>& loop, const std::vector<StepRow>& rows);

  const IntervalSet& operator[](RunPart part) const { return parts_.at(static_cast<size_t>(part)); }
  [[nodiscard]] const StackRoles& roles() const { return roles_; }
  [[nodiscard]] const Stacks& stacks() const { return profile_.samples.stacks; }
  // The thread that runs the steps. Null if it was not sampled.
  [[nodiscard]] const SampledThread* thread() const { return thread_; }
  [[nodiscard]] bool trains() const { return trains_; }

  // The time in which a recurring cost recurs: the main kind's steps after the warm-up, and the ordinary gaps
  // between them. Without steps, the time from the first operator to the last.
  [[nodiscard]] const IntervalSet& loop() const { return loop_; }
  [[nodiscard]] int64_t loop_steps() const { return loop_steps_; }

  // Calls `visit(sample, time)` for the part of each of a thread's samples that lies in `set`.
  static void each_sample(const SampledThread* thread, const IntervalSet& set, auto visit) {
    if (thread == nullptr) return;
    for (const Sample& sample : thread->samples) {
      if (const Nanos time = thread->time_within(set, sample); time > Nanos()) visit(sample, time);
    }
  }
  void each_sample(const IntervalSet& set, auto visit) const { each_sample(thread_, set, visit); }
  [[nodiscard]] Nanos time_in(const IntervalSet& set, auto is_wanted) const {
    Nanos total{};
    each_sample(set, [&](const Sample& sample, Nanos time) { total += is_wanted(sample) ? time : Nanos(); });
    return total;
  }
  [[nodiscard]] Nanos time_in(const IntervalSet& set, Cause cause) const {
    return time_in(set, [&](const Sample& sample) { return roles_.cause_of(sample) == cause; });
  }
  // When the loop's thread had such samples. Sums, whose times are unknown, are left out.
  [[nodiscard]] IntervalSet moments(const auto& is_wanted) const {
    std::vector<Interval> found;
    if (thread_ == nullptr) return found;
    for (const Sample& sample : thread_->samples) {
      if (sample.is_exact() && is_wanted(sample)) found.push_back(sample);
    }
    return unite(std::move(found));
  }

 private:
  IntervalSet& of(RunPart part) { return parts_.at(static_cast<size_t>(part)); }
  [[nodiscard]] Nanos end_of_work(Nanos earliest) const;
  void add_steps(const LoopFigures& loop, const std::vector<StepRow>& rows);
  void add_gaps(const std::vector<StepRow>& rows);
  void add_validation_in_steps(const LoopFigures& loop, const std::vector<StepRow>& rows);
  void add_end(const std::optional<LoopFigures>& loop, Nanos last_step_end);

  const Profile& profile_;
  StackRoles roles_;
  const SampledThread* thread_ = nullptr;
  bool trains_ = false;
  std::array<IntervalSet, kRunPartNames.size()> parts_;
  IntervalSet loop_;
  int64_t loop_steps_ = 0;
};

}  // namespace torchprof
