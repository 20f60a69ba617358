#include "report/model/intervals.h"

namespace torchprof {

IntervalSet unite(std::vector<Interval> intervals) {
  if (!std::ranges::is_sorted(intervals, {}, &Interval::start))
    std::ranges::sort(intervals, {}, &Interval::start);
  IntervalSet set;
  for (const Interval& next : intervals) {
    if (next.end <= next.start) continue;
    if (!set.empty() && next.start <= set.back().end) {
      set.back().end = std::max(set.back().end, next.end);
    } else {
      set.push_back(next);
    }
  }
  return set;
}

IntervalSet unite(std::vector<Interval> a, const std::vector<Interval>& b) {
  a.insert(a.end(), b.begin(), b.end());
  return unite(std::move(a));
}

IntervalSet subtract(const IntervalSet& from, const IntervalSet& taken) {
  IntervalSet set;
  for (Interval rest : from) {
    auto hole = std::ranges::upper_bound(taken, rest.start, {}, &Interval::end);
    for (; hole != taken.end() && hole->start < rest.end; ++hole) {
      if (hole->start > rest.start) set.push_back({rest.start, hole->start});
      rest.start = hole->end;
    }
    if (rest.start < rest.end) set.push_back(rest);
  }
  return set;
}

IntervalSet intersect(const IntervalSet& a, const IntervalSet& b) { return subtract(a, subtract(a, b)); }

const Interval* window_at(const IntervalSet& windows, Nanos time) {
  const auto window = std::ranges::lower_bound(windows, time, {}, &Interval::end);
  return window != windows.end() && window->start <= time ? &*window : nullptr;
}

bool covers(const IntervalSet& set, const Interval& interval) {
  const auto part = std::ranges::lower_bound(set, interval.end, {}, &Interval::end);
  return part != set.end() && part->start <= interval.start;
}

bool touches(const IntervalSet& set, const Interval& interval) {
  return covers(set, interval) || length_within(set, interval) > Nanos();
}

Nanos length_within(const IntervalSet& set, const Interval& interval) {
  Nanos total{};
  auto part = std::ranges::upper_bound(set, interval.start, {}, &Interval::end);
  for (; part != set.end() && part->start < interval.end; ++part)
    total += std::min(part->end, interval.end) - std::max(part->start, interval.start);
  return total;
}

}  // namespace torchprof
