// Converts CUPTI's timestamps to our ticks, by linear interpolation between paired readings of both clocks.
// CUPTI can be given a custom clock, but that is irreversible and would corrupt the program's own profiler.
#pragma once

#include <deque>

#include "collector/base/clock.h"
#include "shim/cuda/cupti_library.h"

namespace torchprof {

class CuptiClock {
 public:
  CuptiClock(const Cupti& cupti, ClockKind clock) : cupti_(cupti), clock_(clock) {}

  // Reads both clocks. Call before tracing is enabled, and again before converting each batch.
  void read();
  // Call if another client has given CUPTI a clock. `source` is that clock, or null.
  void use(CUpti_TimestampCallbackFunc source);
  [[nodiscard]] Ticks ticks(Ticks timestamp) const;

 private:
  struct Pair {
    Ticks timestamp;
    Ticks ticks;
  };

  const Cupti& cupti_;
  ClockKind clock_;
  CUpti_TimestampCallbackFunc source_ = nullptr;
  std::deque<Pair> pairs_;
};

}  // namespace torchprof
