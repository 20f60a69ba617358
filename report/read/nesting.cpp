#include "report/read/nesting.h"

#include <algorithm>
#include <queue>
#include <set>
#include <utility>

namespace torchprof {
namespace {

void sort_outermost_first(std::vector<Span>& spans) {
  std::ranges::reverse(spans);
  std::ranges::stable_sort(spans, [](const Span& a, const Span& b) {
    return a.start != b.start ? a.start < b.start : a.end > b.end;
  });
}

bool is_over(const Span& earlier, const Span& next) {
  return earlier.end <= next.start && earlier.end < next.end;
}

// Of two spans that cross, every range moves, since neither can claim the operators that ran meanwhile. An
// operator moves only if it crosses another.
void mark_overlaps(std::vector<Span>& spans, const Names& names) {
  const auto is_range = [&](const Span& span) { return names[span.name].kind == SpanKind::kRange; };
  std::vector<Span*> open;  // the one that ends last comes first
  for (Span& span : spans) {
    if (span.overlaps) continue;
    while (!open.empty() && is_over(*open.back(), span)) open.pop_back();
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
  using Busy = std::pair<Nanos, size_t>;  // until when, and which lane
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

}  // namespace

void set_parents(std::vector<Span>& spans) {
  uint32_t innermost = kNoParent;
  for (uint32_t i = 0; i < spans.size(); ++i) {
    while (innermost != kNoParent && is_over(spans[innermost], spans[i])) innermost = spans[innermost].parent;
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

bool trim_to_windows(Process& process) {
  bool trimmed = false;
  for (Track& track : process.tracks) {
    const size_t dropped = std::erase_if(
        track.spans, [&](const Span& span) { return !span.unfinished && !touches(process.windows, span); });
    for (Span& span : track.spans) span.cut = !covers(process.windows, span);
    if (dropped != 0 && track.lane == 0) set_parents(track.spans);
    trimmed |= dropped != 0;
  }
  // A thread's own track stays if one of its lanes does.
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
