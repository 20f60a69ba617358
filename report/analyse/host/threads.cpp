#include "report/analyse/host/threads.h"

#include <span>

namespace torchprof {
namespace {

ThreadTotals total_thread(const Profile& profile, const IntervalSet& windows, std::span<const Track> lanes) {
  ThreadTotals totals{lanes.front().tid, lanes.front().name};
  Interval extent = kNoTime;
  std::vector<Interval> operators;
  std::vector<const Span*> open;
  for (const Track& track : lanes) {
    totals.spans += track.spans.size();
    for (const Span& span : track.spans) {
      extent = hull(extent, span);
      if (span.unfinished) open.push_back(&span);
    }
    for (const Span* span : outermost_operators(track, profile.names)) operators.push_back(*span);
  }
  totals.in_operators = total_length(intersect(unite(std::move(operators)), windows));
  totals.outside_operators = length_within(windows, extent) - totals.in_operators;
  std::ranges::stable_sort(open, {}, &Span::start);
  for (const Span* span : open) totals.open_spans.push_back(profile.exact_name(*span));
  return totals;
}

}  // namespace

std::vector<ThreadTotals> total_threads(const Profile& profile, const Process& process) {
  std::vector<ThreadTotals> threads;
  for (auto first = process.tracks.begin(); first != process.tracks.end();) {
    const auto next =
        std::find_if(first + 1, process.tracks.end(), [](const Track& track) { return track.lane == 0; });
    threads.push_back(total_thread(profile, process.windows, {first, next}));
    first = next;
  }
  std::ranges::stable_sort(threads, std::greater(), [&](const ThreadTotals& thread) {
    return std::pair(thread.tid == process.pid, thread.in_operators);
  });
  return threads;
}

}  // namespace torchprof
