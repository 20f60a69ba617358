#include "report/attribute/attribution.h"

#include "report/model/find_launch.h"

namespace torchprof {
namespace {

std::optional<SpanPlace> innermost_place(const Process& process, uint32_t track, Nanos time) {
  const uint32_t span = innermost_at(process.tracks[track], time);
  return span == kNoParent ? std::nullopt : std::optional(SpanPlace{track, span});
}

std::optional<SpanPlace> nearest_operator(const Process& process, const Names& names, SpanPlace place) {
  for (; place.span != kNoParent; place.span = process.span(place).parent) {
    if (names[process.span(place).name].kind == SpanKind::kOperator) return place;
  }
  return std::nullopt;
}

}  // namespace

ProcessAttribution::ProcessAttribution(const Profile& profile, const Process& process)
    : process_(process), names_(profile.names), origins_(profile, process), callers_(process.tracks.size()) {
  for (const auto& [forward, backward] : process.links) {
    if (process.tracks[forward.track].tid != process.tracks[backward.track].tid && !callers_[backward.track])
      callers_[backward.track] = forward.track;
  }
  place_calls();
  place_events(profile.loop);
  if (!process.graph_captures.empty())
    graph_captures_ = std::make_unique<ProcessAttribution>(profile, process.graph_captures.front());
}

const Span& Maker::span() const { return source->process().span(place); }
const Origin& Maker::origin() const { return source->origin(place); }

std::optional<Maker> ProcessAttribution::maker_of(const PlacedEvent& placed) const {
  if (const std::optional<SpanPlace> captured = placed.event->captured_call)
    return Maker{graph_captures(), *captured};
  const std::optional<SpanPlace> launcher = placed.launcher();
  return launcher ? std::optional(Maker{this, *launcher}) : std::nullopt;
}

void ProcessAttribution::place_calls() {
  std::map<int64_t, std::vector<uint32_t>> lanes;
  for (uint32_t i = 0; i < process_.tracks.size(); ++i) lanes[process_.tracks[i].tid].push_back(i);
  calls_ = transformed(process_.gpu.calls, [](const CudaCall& call) { return PlacedCall{&call}; });
  std::ranges::sort(calls_, {}, [](const PlacedCall& placed) {
    return std::tuple(placed.call->start, -placed.call->end, placed.call);
  });
  for (PlacedCall& placed : calls_) {
    if (placed.call->kind == CallKind::kOverhead) continue;
    const Nanos middle = placed.call->middle();
    for (const uint32_t track : lanes[placed.call->tid]) {
      const std::optional<SpanPlace> around = innermost_place(process_, track, middle);
      if (!around) continue;
      if (process_.tracks[track].lane == 0) placed.innermost = around;
      if (const auto caller = callers_[track]) placed.caller = innermost_place(process_, *caller, middle);
      const std::optional<SpanPlace> found = nearest_operator(process_, names_, *around);
      if (found && (!placed.owner || process_.span(*found).start > process_.span(*placed.owner).start))
        placed.owner = found;
    }
    if (!placed.owner) placed.owner = placed.innermost;
  }
}

void ProcessAttribution::place_events(const Loop& loop) {
  std::vector<PlacedCall*> by_correlation;
  for (PlacedCall& placed : calls_) {
    if (placed.call->correlation != 0 && placed.call->kind != CallKind::kOverhead)
      by_correlation.push_back(&placed);
  }
  const auto call_of = [](const PlacedCall* placed) -> const CudaCall& { return *placed->call; };
  std::ranges::sort(by_correlation, {}, [](const PlacedCall* placed) { return launch_order(*placed->call); });
  for (size_t i = 1; i < by_correlation.size(); ++i) {
    if (by_correlation[i]->call->correlation == by_correlation[i - 1]->call->correlation)
      by_correlation[i]->reuse = by_correlation[i - 1]->reuse + 1;
  }
  if (process_.gpu.events.empty()) return;
  const std::vector<const Step*> steps = steps_in_time_order(loop);
  events_.reserve(process_.gpu.events.size());
  for (const DeviceEvent& event : process_.gpu.events) {
    PlacedEvent& placed =
        events_.emplace_back(PlacedEvent{.event = &event, .owner = event.captured_operator});
    const auto* launch = find_launch(by_correlation, event, call_of);
    if (launch == nullptr) continue;
    placed.launch = *launch;
    if (!placed.owner && placed.launch->owner) placed.owner = process_.span(*placed.launch->owner).name;
    if (!process_.has_own_steps) placed.step = step_at(steps, placed.launched());
  }
  std::ranges::sort(events_, {},
                    [](const PlacedEvent& placed) { return std::pair(placed.event->start, placed.event); });
}

std::vector<SpanPlace> ProcessAttribution::enclosing(const PlacedCall& call) const {
  std::vector<SpanPlace> places;
  if (call.owner && process_.span(*call.owner).overlaps) places.push_back(*call.owner);
  const auto climb = [&](std::optional<SpanPlace> from, bool ranges_only) {
    if (!from) return;
    for (SpanPlace place = *from; place.span != kNoParent; place.span = process_.span(place).parent) {
      if (!ranges_only || names_[process_.span(place).name].kind == SpanKind::kRange) places.push_back(place);
    }
  };
  climb(call.innermost, false);
  climb(call.caller, true);
  return places;
}

SpanPlace ProcessAttribution::outermost_call(SpanPlace place) const {
  for (SpanPlace outer = place; outer.span != kNoParent; outer.span = process_.span(outer).parent) {
    if (origin(outer).outermost) return outer;
  }
  return place;
}

std::vector<uint32_t> ProcessAttribution::tracks_working_for(int64_t tid) const {
  std::vector<uint32_t> found;
  for (uint32_t i = 0; i < process_.tracks.size(); ++i) {
    const Track& track = process_.tracks[i];
    // Without links from backward to forward operators, an autograd thread's caller is unknown.
    const bool serves = callers_[i] ? process_.tracks[*callers_[i]].tid == tid
                                    : !track.spans.empty() && origin({i, 0}).backward;
    if (track.tid == tid || serves) found.push_back(i);
  }
  return found;
}

IntervalSet ProcessAttribution::operator_time_of(int64_t tid) const {
  std::vector<Interval> time;
  for (const uint32_t track : tracks_working_for(tid)) {
    for (const Span* span : outermost_operators(process_.tracks[track], names_)) time.push_back(*span);
  }
  return unite(std::move(time));
}

Attribution attribute(const Profile& profile) {
  Attribution attribution;
  attribution.reserve(profile.processes.size());
  for (const Process& process : profile.processes) attribution.emplace_back(profile, process);
  return attribution;
}

}  // namespace torchprof
