#include "report/prepare/nesting.h"

#include <fmt/core.h>

#include <queue>
#include <set>
#include <utility>

#include "collector/base/large_vector.h"

namespace torchprof {
namespace {

using Order = std::vector<uint32_t>;

// Converts post-order to pre-order in linear time. Spans are listed as they end, so a span's descendants come
// directly before it. The result is fully sorted only if all spans nest.
template <typename Before>
Order parents_first(size_t count, Before before) {
  Order firsts = large_vector<uint32_t>(count);  // the index of each span's first descendant, or its own
  for (uint32_t i = 0; i < count; ++i) {
    uint32_t first = i;
    while (first > 0 && before(i, first - 1)) first = firsts[first - 1];
    firsts[i] = first;
  }
  Order order = large_vector<uint32_t>(count);
  std::vector<uint32_t> ancestors;  // the `firsts` entry of each ancestor
  for (auto i = static_cast<uint32_t>(count); i-- > 0;) {
    while (!ancestors.empty() && ancestors.back() > i) ancestors.pop_back();
    order[firsts[i] + ancestors.size()] = i;
    ancestors.push_back(firsts[i]);
  }
  return order;
}

// A merge sort that starts from the runs that are already in order.
template <typename Before>
void merge_runs(Order& order, Before before) {
  std::vector<Order::iterator> edges = {order.begin()};
  while (edges.back() != order.end())
    edges.push_back(std::is_sorted_until(edges.back(), order.end(), before));
  const size_t runs = edges.size() - 1;
  for (size_t width = 1; width < runs; width *= 2) {
    for (size_t i = 0; i + width < runs; i += 2 * width)
      std::inplace_merge(edges[i], edges[i + width], edges[std::min(i + 2 * width, runs)], before);
  }
}

void sort_outermost_first(std::vector<Span>& spans) {
  const auto before = [&](uint32_t a, uint32_t b) {
    if (spans[a].start != spans[b].start) return spans[a].start < spans[b].start;
    return spans[a].end != spans[b].end ? spans[a].end > spans[b].end : a > b;
  };
  Order order = parents_first(spans.size(), before);
  merge_runs(order, before);
  // Permute in place, one cycle at a time: a second copy would raise the report's peak memory.
  for (uint32_t start = 0; start < order.size(); ++start) {
    if (order[start] == start) continue;
    const Span held = spans[start];
    uint32_t hole = start;
    for (; order[hole] != start; hole = std::exchange(order[hole], hole)) spans[hole] = spans[order[hole]];
    spans[hole] = held;
    order[hole] = hole;
  }
}

bool ends_before(const Span& earlier, const Span& next) {
  return earlier.end <= next.start && earlier.end < next.end;
}

// Marks the spans that must move to another lane. A range that partly overlaps another span always moves,
// since it cannot own the operators in the overlap. An operator moves only if it crosses another operator.
void mark_overlaps(std::vector<Span>& spans, const Names& names) {
  const auto is_range = [&](const Span& span) { return names[span.name].kind == SpanKind::kRange; };
  // A span that crosses more spans than this moves without a search, which would take quadratic time.
  constexpr size_t kMaxCrossed = 1000;
  std::vector<Span*> open;  // sorted by descending end time
  for (Span& span : spans) {
    if (span.overlaps) continue;
    while (!open.empty() && ends_before(*open.back(), span)) open.pop_back();
    if (open.size() > kMaxCrossed && open[open.size() - 1 - kMaxCrossed]->end < span.end) {
      span.overlaps = true;
      continue;
    }
    auto place = open.end();
    for (; place != open.begin() && (*(place - 1))->end < span.end; --place) {
      Span& crossed = **(place - 1);
      if (is_range(crossed)) crossed.overlaps = true;
      if (is_range(span) || !crossed.overlaps) span.overlaps = true;
    }
    open.insert(place, &span);
  }
}

std::vector<Track> take_overlapping(Track& track) {
  using Busy = std::pair<Nanos, size_t>;  // the end of a lane's last span, and the lane
  std::priority_queue<Busy, std::vector<Busy>, std::greater<>> busy;
  std::vector<Track> lanes;
  for (const Span& span : track.spans) {
    if (!span.overlaps) continue;
    size_t lane = lanes.size();
    if (!busy.empty() && busy.top().first < span.start) {
      lane = busy.top().second;
      busy.pop();
    } else {
      lanes.push_back({track.tid, track.name, static_cast<uint32_t>(lane + 1), {}});
    }
    lanes[lane].spans.push_back(span);
    busy.emplace(span.end, lane);
  }
  std::erase_if(track.spans, [](const Span& span) { return span.overlaps; });
  return lanes;
}

constexpr uint32_t kLevelsKept = 500;  // this many outermost levels, and as many innermost
constexpr uint32_t kMaxLanes = 10'000;

// A cheap check, so that shallow tracks skip the per-span tables of drop_middle_levels().
bool is_too_deep(const std::vector<Span>& spans) {
  std::vector<uint32_t> open;
  for (uint32_t i = 0; i < spans.size() && open.size() <= size_t{2} * kLevelsKept; ++i) {
    while (!open.empty() && open.back() != spans[i].parent) open.pop_back();
    open.push_back(i);
  }
  return open.size() > size_t{2} * kLevelsKept;
}

// Returns the number of spans dropped.
size_t drop_middle_levels(std::vector<Span>& spans) {
  if (!is_too_deep(spans)) return 0;
  std::vector<uint32_t> above(spans.size());
  std::vector<uint32_t> below(spans.size());
  for (size_t i = 0; i < spans.size(); ++i) {
    if (spans[i].parent != kNoParent) above[i] = above[spans[i].parent] + 1;
  }
  for (size_t i = spans.size(); i-- > 0;) {
    if (spans[i].parent != kNoParent) below[spans[i].parent] = std::max(below[spans[i].parent], below[i] + 1);
  }
  const size_t dropped = std::erase_if(spans, [&](const Span& span) {
    return std::min(above[&span - spans.data()], below[&span - spans.data()]) >= kLevelsKept;
  });
  set_parents(spans);
  return dropped;
}

}  // namespace

void set_parents(std::vector<Span>& spans) {
  uint32_t innermost = kNoParent;
  for (uint32_t i = 0; i < spans.size(); ++i) {
    while (innermost != kNoParent && ends_before(spans[innermost], spans[i]))
      innermost = spans[innermost].parent;
    spans[i].parent = std::exchange(innermost, i);
  }
}

void nest_spans(Process& process, const Names& names) {
  std::vector<Track> tracks;
  for (Track& track : process.tracks) {
    if (track.spans.empty()) continue;
    sort_outermost_first(track.spans);
    mark_overlaps(track.spans, names);
    std::vector<Track> lanes = take_overlapping(track);
    set_parents(track.spans);
    tracks.push_back(std::move(track));
    std::ranges::move(lanes, std::back_inserter(tracks));
  }
  process.tracks = std::move(tracks);
}

void limit_spans(Process& process, std::vector<std::string>& notices) {
  size_t deep = 0;
  size_t wide = 0;
  for (Track& track : process.tracks) {
    if (track.lane == 0) deep += drop_middle_levels(track.spans);
    if (track.lane > kMaxLanes) wide += track.spans.size();
  }
  std::erase_if(process.tracks, [](const Track& track) { return track.lane > kMaxLanes; });
  if (deep != 0) {
    notices.push_back(
        fmt::format("Spans of process {} nest more than {} deep, as when ranges are never closed. {} from "
                    "the middle levels are left out, and their self time is added to the enclosing span.",
                    process.pid, 2 * kLevelsKept, deep));
  }
  if (wide != 0) {
    notices.push_back(fmt::format(
        "More than {} spans of one thread of process {} overlap. {} are left out, so totals are too low.",
        kMaxLanes, process.pid, wide));
  }
}

bool trim_to_windows(Process& process) {
  bool trimmed = false;
  for (Track& track : process.tracks) {
    const size_t dropped = std::erase_if(
        track.spans, [&](const Span& span) { return !span.unfinished && !touches(process.windows, span); });
    for (Span& span : track.spans) span.cut = !covers(process.windows, span);
    if (dropped != 0 && track.lane == 0) set_parents(track.spans);
    trimmed |= dropped != 0;
  }
  // Keep an empty main track if another lane of the same thread has spans.
  std::set<int64_t> busy;
  for (const Track& track : process.tracks) {
    if (!track.spans.empty()) busy.insert(track.tid);
  }
  std::erase_if(process.tracks, [&](const Track& track) {
    return track.spans.empty() && (track.lane != 0 || !busy.contains(track.tid));
  });
  return trimmed;
}

}  // namespace torchprof
