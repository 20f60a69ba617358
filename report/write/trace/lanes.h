// Keeps a trace's tracks strictly nested, as viewers require. GPU events do not always nest: kernels on one
// stream can overlap, and CUPTI's clock only approximately matches the clock that times the operators.
#pragma once

#include "report/model/profile.h"

namespace torchprof {

// Assigns each interval to the first lane that it fits in. Add intervals by start time, the longer first.
class Lanes {
 public:
  size_t place_disjoint(const Interval& time) { return place(time, false, 0); }
  size_t place_nested(const Interval& time, size_t first_lane) { return place(time, true, first_lane); }

 private:
  size_t place(const Interval& time, bool may_nest, size_t lane);

  std::vector<std::vector<Nanos>> open_until_;
};

// Whether the start or end of `time` falls strictly inside one of the sorted, disjoint intervals.
bool straddles_an_edge(const std::vector<Interval>& disjoint, const Interval& time);

// Trims `call` towards its midpoint until it no longer crosses the start or end of any span on the track.
Interval fit_among_spans(const Track& track, Interval call);

}  // namespace torchprof
