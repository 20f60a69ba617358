// Time intervals, and set operations on them.
#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

#include "collector/base/clock.h"
#include "report/model/lists.h"

namespace torchprof {

// Rounds to the nearest nanosecond. The result is limited to about a year, so that sums of it cannot
// overflow.
inline Nanos scaled(Nanos time, double factor) {
  constexpr double kLimit = 3e16;
  const double exact = std::clamp(static_cast<double>(time.count()) * factor, -kLimit, kLimit);
  return Nanos(static_cast<int64_t>(exact + std::copysign(0.5, exact)));
}

struct Interval {
  Nanos start{};
  Nanos end{};

  [[nodiscard]] Nanos length() const { return end - start; }
  [[nodiscard]] Nanos middle() const { return start + length() / 2; }
  [[nodiscard]] bool contains(Nanos time) const { return start <= time && time < end; }
  friend bool operator==(const Interval&, const Interval&) = default;
};

// The identity for hull(): hull(kNoTime, x) == x.
constexpr Interval kNoTime{Nanos::max(), Nanos::min()};

inline Interval hull(const Interval& a, const Interval& b) {
  return {std::min(a.start, b.start), std::max(a.end, b.end)};
}

// Sorted, non-empty intervals that neither overlap nor touch.
using IntervalSet = std::vector<Interval>;

IntervalSet unite(std::vector<Interval> intervals);
IntervalSet unite(std::vector<Interval> a, const std::vector<Interval>& b);
IntervalSet subtract(const IntervalSet& from, const IntervalSet& taken);
IntervalSet intersect(const IntervalSet& a, const IntervalSet& b);
inline Nanos total_length(const IntervalSet& set) { return sum_of(set, &Interval::length); }
// Returns the window that contains `time` or ends at it, or null.
const Interval* window_at(const IntervalSet& windows, Nanos time);
bool covers(const IntervalSet& set, const Interval& interval);
// Whether `interval` overlaps the set, or has zero length and lies inside the set.
bool touches(const IntervalSet& set, const Interval& interval);
inline bool begins_in(const IntervalSet& set, const Interval& interval) {
  return covers(set, {interval.start, interval.start + Nanos(1)});
}
// How much of `interval` the set covers.
Nanos length_within(const IntervalSet& set, const Interval& interval);

}  // namespace torchprof
