// Decides whether to be recording, from the schedule, the user's orders and where the program has got to. It
// reads no clock and touches no file.
#pragma once

#include "collector/config/schedule.h"
#include "collector/schedule/control.h"
#include "collector/schedule/step_finder.h"

namespace torchprof {

struct Situation {
  Nanos now{};  // CLOCK_MONOTONIC
  const StepPosition& steps;
  uint64_t events = 0;  // recorded so far
  bool inside = false;  // the range of inside= is open
  bool has_been_inside = false;
  bool step_is_named = false;
};

class WindowPlan {
 public:
  // The clock schedule counts from `origin`.
  WindowPlan(const Schedule& schedule, Nanos origin)
      : schedule_(schedule), origin_(origin), last_decision_(origin) {}

  void apply(const ControlCommand& order, const StepPosition& steps);
  WindowReason decide(const Situation& situation);
  // When the last decision runs out by the clock, or Nanos::max().
  [[nodiscard]] Nanos deadline() const { return deadline_; }

 private:
  bool scheduled(const Situation& situation);
  bool scheduled_automatically(const Situation& situation);
  bool scheduled_by_clock(Nanos now);
  [[nodiscard]] bool provisional(const Situation& situation) const;
  bool order_applies(const Situation& situation, bool wanted);

  const Schedule& schedule_;
  Nanos origin_;
  Nanos deadline_ = Nanos::max();
  std::optional<ControlCommand> order_;

  // The `auto` schedule.
  bool opening_ = true;
  std::optional<int64_t> last_opening_step_;
  std::pair<uint32_t, int64_t> broken_step_{0, -1};  // the opening was cut off in it
  Nanos last_decision_;
  Nanos active_time_{};
  Nanos next_sample_{};
  int64_t steps_at_last_sample_ = 0;
  uint64_t sample_until_events_ = 0;
};

}  // namespace torchprof
