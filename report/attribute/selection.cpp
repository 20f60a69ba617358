#include "report/attribute/selection.h"

#include "collector/recording/markers.h"
#include "report/attribute/gpu_steps.h"

namespace torchprof {

Selection::Selection(const Profile& profile, const Attribution& attribution, const Filter& filter)
    : profile(profile), attribution(attribution) {
  for (const ProcessAttribution& source : attribution) processes.emplace_back(profile.names, source, filter);
  const IntervalSet captured = gpu_windows(profile);
  has_gpu_data = !(filter.steps ? intersect(captured, *filter.steps) : captured).empty();
}

ProcessSelection::ProcessSelection(const Names& names, const ProcessAttribution& source, const Filter& filter)
    : source_(source),
      steps_(filter.steps),
      has_range_(!filter.range.empty()),
      time_(steps_ ? intersect(process().windows, *steps_) : process().windows) {
  if (has_range_) mark_spans_in_range(names, filter.range);
}

// A range contains what its own thread ran while it was open, and the backward passes that autograd's threads
// ran for that thread.
void ProcessSelection::mark_spans_in_range(const Names& names, const std::string& pattern) {
  NameCache matches(names, [&](std::string_view text) { return matches_pattern(pattern, text); });
  const std::vector<Track>& tracks = process().tracks;
  std::map<int64_t, IntervalSet> open;
  std::map<int64_t, IntervalSet> open_in_side_lanes;
  for (const Track& track : tracks) {
    for (const Span& span : track.spans) {
      if (!matches[span.name]) continue;
      open[track.tid].push_back(span);
      if (track.lane != 0) open_in_side_lanes[track.tid].push_back(span);
      range_time_.push_back(span);
    }
  }
  range_time_ = unite(std::move(range_time_));
  for (uint32_t t = 0; t < tracks.size(); ++t) {
    const Track& track = tracks[t];
    // On the range's own track, nesting decides, because the range's parent can have the very same times.
    IntervalSet elsewhere = track.lane == 0 ? open_in_side_lanes[track.tid] : open[track.tid];
    const std::optional<uint32_t> caller = source_.caller_of(t);
    elsewhere = unite(std::move(elsewhere), caller ? open[tracks[*caller].tid] : IntervalSet());
    std::ranges::copy(elsewhere, std::back_inserter(thread_in_range_[track.tid]));
    std::vector<bool>& inside = span_in_range_.emplace_back(track.spans.size());
    for (size_t i = 0; i < track.spans.size(); ++i) {
      const Span& span = track.spans[i];
      inside[i] =
          matches[span.name] || (span.parent != kNoParent && inside[span.parent]) || covers(elsewhere, span);
    }
  }
  for (auto& [tid, time] : thread_in_range_) time = unite(std::move(time), open[tid]);
}

bool ProcessSelection::holds(const PlacedCall& placed) const {
  const CudaCall& call = *placed.call;
  if (steps_ && !begins_in(*steps_, call)) return false;
  if (!has_range_) return true;
  const auto thread = thread_in_range_.find(call.tid);
  return thread != thread_in_range_.end() && begins_in(thread->second, {call.middle()});
}

bool ProcessSelection::holds(const PlacedEvent& placed) const {
  return placed.launch != nullptr ? holds(*placed.launch) : !steps_ && !has_range_;
}

}  // namespace torchprof
