// Keeps a trace's tracks strictly nested, which viewers need and a GPU's events are not: kernels of one
// stream can overlap, and CUPTI's clock is only fitted to the operators'.
#pragma once

#include "report/model/profile.h"

namespace torchprof {

// Takes intervals in order of their start, the longer first, and gives each the first lane that it fits in.
class Lanes {
 public:
  size_t place_apart(const Interval& time) { return place(time, false, 0); }
  size_t place_nested(const Interval& time, size_t first_lane) { return place(time, true, first_lane); }

 private:
  size_t place(const Interval& time, bool may_nest, size_t lane);

  std::vector<std::vector<Nanos>> open_until_;
};

// Whether one of `apart`, which are in order, would cross or hold `time`.
bool straddles_an_edge(const std::vector<Interval>& apart, const Interval& time);

// The part of `call` around its midpoint that crosses none of the track's spans.
Interval fit_among_spans(const Track& track, Interval call);

}  // namespace torchprof
