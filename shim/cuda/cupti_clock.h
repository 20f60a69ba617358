// Maps CUPTI's timestamps onto our ticks, along straight lines between pairs of readings. CUPTI could be
// given our clock instead, but only once and for good, which would corrupt the times of the program's own
// profiler.
#pragma once

#include <deque>

#include "collector/base/clock.h"
#include "shim/cuda/cupti_library.h"

namespace torchprof {

class CuptiClock {
 public:
  CuptiClock(const Cupti& cupti, ClockKind clock) : cupti_(cupti), clock_(clock) {}

  // Call before any record is made, and again before each batch is converted.
  void read();
  [[nodiscard]] Ticks ticks(Ticks timestamp) const;

 private:
  struct Pair {
    Ticks timestamp;
    Ticks ticks;
  };

  const Cupti& cupti_;
  ClockKind clock_;
  std::deque<Pair> pairs_;
};

}  // namespace torchprof
