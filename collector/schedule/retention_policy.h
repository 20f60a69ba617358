// Decides which events a recording keeps when space runs out: the first window, the slowest steps and the
// latest manual window. For the flight recorder, also decides which events have expired.
#pragma once

#include <deque>

#include "collector/config/schedule.h"
#include "collector/schedule/step_finder.h"

namespace torchprof {

class RetentionPolicy {
 public:
  RetentionPolicy(const Schedule& schedule, Retention& retention)
      : schedule_(schedule), retention_(retention) {}

  void window_changed(WindowReason closing, WindowReason opening, Ticks when);
  // The open window, from `when` on, takes the place of the first window.
  void restart_first_window(Ticks when);
  void step_recorded(uint32_t numbering, TickInterval step);
  void advance(const StepPosition& steps, Ticks now, const ClockLine& clock);

 private:
  const Schedule& schedule_;
  Retention& retention_;
  uint32_t numbering_ = 0;
  bool has_first_window_ = false;
  std::deque<Ticks> latest_begins_;
};

}  // namespace torchprof
