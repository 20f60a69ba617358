// Decides whether a window should be open, from the schedule, the user's start/stop commands and the
// program's progress. This is pure logic: it reads no clock and touches no file.
#pragma once

#include "collector/config/schedule.h"
#include "collector/schedule/control.h"
#include "collector/schedule/step_finder.h"

namespace torchprof {

struct JobState {
  Nanos now{};  // CLOCK_MONOTONIC
  const StepPosition& steps;
  uint64_t events = 0;  // how many of the events recorded so far count towards the schedule's budgets
  bool inside = false;  // the range named by inside= is open
  bool has_been_inside = false;
  bool step_is_named = false;
};

class WindowPlan {
 public:
  // `origin` is the time from which `delay=` counts.
  WindowPlan(const Schedule& schedule, Nanos origin)
      : schedule_(schedule), origin_(origin), last_decision_(origin) {}

  void apply(const ControlCommand& command, const StepPosition& steps);
  // Gives the `auto` schedule a new opening window. JobState::events must then count from 0 again.
  void open_again();
  WindowReason decide(const JobState& job);
  // The time at which the last decision expires, or Nanos::max().
  [[nodiscard]] Nanos deadline() const { return deadline_; }

 private:
  bool scheduled(const JobState& job);
  bool scheduled_automatically(const JobState& job);
  bool scheduled_by_clock(Nanos now);
  [[nodiscard]] bool provisional(const JobState& job) const;
  bool command_applies(const JobState& job, bool wanted);

  const Schedule& schedule_;
  Nanos origin_;
  Nanos deadline_ = Nanos::max();
  std::optional<ControlCommand> command_;

  // State of the `auto` schedule, which records an opening window and then samples at doubling intervals.
  bool opening_ = true;
  std::optional<int64_t> last_opening_step_;
  std::pair<uint32_t, int64_t> cut_off_step_{0, -1};  // numbering and index of the step the opening cut off
  Nanos last_decision_;
  Nanos active_time_{};
  Nanos next_sample_{};
  int64_t steps_at_last_sample_ = 0;
  uint64_t sample_until_events_ = 0;
};

}  // namespace torchprof
