#include "report/write/trace/lanes.h"

namespace torchprof {

size_t Lanes::place(const Interval& time, bool may_nest, size_t lane) {
  for (;; ++lane) {
    if (lane >= open_until_.size()) open_until_.resize(lane + 1);
    std::vector<Nanos>& open = open_until_[lane];
    while (!open.empty() && open.back() <= time.start) open.pop_back();
    if (open.empty() || (may_nest && time.end <= open.back())) {
      open.push_back(time.end);
      return lane;
    }
  }
}

bool straddles_an_edge(const std::vector<Interval>& disjoint, const Interval& time) {
  return std::ranges::any_of(std::array{time.start, time.end}, [&](Nanos edge) {
    const auto next = std::ranges::upper_bound(disjoint, edge, {}, &Interval::end);
    return next != disjoint.end() && next->start < edge;
  });
}

Interval fit_among_spans(const Track& track, Interval call) {
  const Nanos middle = call.middle();
  if (const uint32_t around = innermost_at(track, middle); around != kNoParent) {
    call = {std::max(call.start, track.spans[around].start), std::min(call.end, track.spans[around].end)};
  }
  for (uint32_t i = innermost_at(track, call.start); i != kNoParent; i = track.spans[i].parent) {
    if (track.spans[i].end <= middle) call.start = std::max(call.start, track.spans[i].end);
  }
  for (uint32_t i = innermost_at(track, call.end); i != kNoParent; i = track.spans[i].parent) {
    if (track.spans[i].start > middle) call.end = std::min(call.end, track.spans[i].start);
  }
  return call;
}

}  // namespace torchprof
