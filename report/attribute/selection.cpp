#include "report/attribute/selection.h"

#include "collector/recording/markers.h"

namespace torchprof::inspector {

ProcessSelection::ProcessSelection(const Names& names, const ProcessAttribution& source,
                                   const std::optional<IntervalSet>& steps, const std::string& window)
    : source_(source),
      steps_(steps),
      windowed_(!window.empty()),
      time_(steps ? intersect(process().windows, *steps) : process().windows) {
  if (windowed_) find_inside(names, window);
}

// A range holds what its own thread ran meanwhile, and the backward passes that autograd's threads ran for
// it.
void ProcessSelection::find_inside(const Names& names, const std::string& window) {
  PerName<char> is_window(names);
  for (uint32_t i = 0; i < names.size(); ++i)
    is_window[NameIndex{i}] = matches_pattern(window, names[NameIndex{i}].text) ? 1 : 0;
  const std::vector<Track>& tracks = process().tracks;
  std::map<int64_t, IntervalSet> open;
  std::map<int64_t, IntervalSet> open_in_side_lanes;
  for (const Track& track : tracks) {
    for (const Span& span : track.spans) {
      if (is_window[span.name] == 0) continue;
      open[track.tid].push_back(span);
      if (track.lane != 0) open_in_side_lanes[track.tid].push_back(span);
      window_time_.push_back(span);
    }
  }
  window_time_ = unite(std::move(window_time_));
  for (uint32_t t = 0; t < tracks.size(); ++t) {
    const Track& track = tracks[t];
    // On its own track nesting decides, since a parent can have the same times as the range.
    IntervalSet elsewhere = track.lane == 0 ? open_in_side_lanes[track.tid] : open[track.tid];
    if (const auto caller = source_.caller_of(t))
      std::ranges::copy(open[tracks[*caller].tid], std::back_inserter(elsewhere));
    elsewhere = unite(std::move(elsewhere));
    std::ranges::copy(elsewhere, std::back_inserter(thread_inside_[track.tid]));
    std::vector<bool>& inside = inside_.emplace_back(track.spans.size());
    for (size_t i = 0; i < track.spans.size(); ++i) {
      const Span& span = track.spans[i];
      inside[i] = is_window[span.name] != 0 || (span.parent != kNoParent && inside[span.parent]) ||
                  covers(elsewhere, span);
    }
  }
  for (auto& [tid, time] : thread_inside_) {
    std::ranges::copy(open[tid], std::back_inserter(time));
    time = unite(std::move(time));
  }
}

bool ProcessSelection::holds(SpanPlace place) const {
  if (windowed_ && !inside_[place.track][place.span]) return false;
  const Span& span = process().span(place);
  return begins(span) || length(span) > Nanos();
}

bool ProcessSelection::holds(const PlacedCall& placed) const {
  const CudaCall& call = *placed.call;
  if (steps_ && !begins_in(*steps_, call)) return false;
  if (!windowed_) return true;
  const auto thread = thread_inside_.find(call.tid);
  const Nanos middle = call.start + call.length() / 2;
  return thread != thread_inside_.end() && begins_in(thread->second, {middle, middle});
}

bool ProcessSelection::holds(const PlacedEvent& placed) const {
  return placed.launch != nullptr ? holds(*placed.launch) : !steps_ && !windowed_;
}

}  // namespace torchprof::inspector
