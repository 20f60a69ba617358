#include "report/read/recording/recorded_requests.h"

#include <fmt/format.h>

#include "report/io/readable.h"

namespace torchprof {
namespace {

// A job with a port for metrics also answers requests while its operators run, but does most of its work
// outside them.
bool mostly_serves(const ProcessRecord& record, const Names& names) {
  const IntervalSet requests = unite({record.requests.begin(), record.requests.end()});
  if (requests.empty()) return false;
  int64_t inside = 0;
  int64_t outside = 0;
  for (const Track& track : record.process.tracks) {
    for (const Span* span : outermost_operators(track, names)) {
      if (span->start >= requests.front().start) ++(begins_in(requests, *span) ? inside : outside);
    }
  }
  return inside + outside > 0 ? inside >= outside : record.loop.source != StepSource::kOptimizer;
}

// On several threads, each call of the marker is a step of its own.
bool steps_overlap(const Loop& loop) {
  const std::vector<const Step*> steps = steps_in_time_order(loop);
  return std::ranges::adjacent_find(steps, [](const Step* a, const Step* b) { return b->start < a->end; }) !=
         steps.end();
}

}  // namespace

void add_requests(const Recording& recording, const ClockLine& clock, ProcessRecord& record) {
  const int64_t pid = recording.info.header.pid;
  const bool calls_overlap = std::ranges::any_of(recording.requests, [](const RequestRecord& request) {
    return (request.head.flags & kOutlastsStep) != 0;
  });
  std::map<Ticks, Request> by_begin;
  for (const auto& [head, ticks] : recording.requests) {
    const Interval time = unix_interval(clock, ticks);
    if ((head.flags & kMarkerCall) == 0) {
      const Nanos queued = std::chrono::milliseconds(head.value);
      Request& request = by_begin[ticks.begin];
      request = {{time.start - queued, std::max(request.end, time.end)}, pid, queued};
    } else if (calls_overlap) {
      record.marker_calls.push_back({time, pid});
    }
  }
  std::ranges::copy(values_of(by_begin), std::back_inserter(record.requests));
}

void keep_requests(const ProcessRecord& record, Profile& profile) {
  const Loop& loop = record.loop;
  const bool is_main = profile.processes.empty();
  if (is_main && loop.source == StepSource::kNamed &&
      (!record.marker_calls.empty() || (!record.requests.empty() && steps_overlap(loop)))) {
    profile.requests_are_named = true;
    profile.requests = record.marker_calls;
    for (const Step* step : steps_in_time_order(loop))
      profile.requests.push_back({*step, record.process.pid});
    if (!record.marker_calls.empty())
      profile.notices.push_back(
          fmt::format("Calls of {} overlap on one thread. All {} are counted and timed as requests. The {} "
                      "that began during another call are not counted as steps.",
                      readable_name(loop.marker), profile.requests.size(), record.marker_calls.size()));
  } else if (!profile.requests_are_named && mostly_serves(record, profile.names)) {
    std::ranges::copy(record.requests, std::back_inserter(profile.requests));
  }
  std::ranges::stable_sort(profile.requests, {}, &Request::start);
}

}  // namespace torchprof
