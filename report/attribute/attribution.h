// Links each device event to the CUDA call that launched it, and each call to the spans that enclose it. The
// analyses and the trace both use these links, so they cannot disagree. The profile must outlive them.
#pragma once

#include <memory>

#include "report/attribute/origins.h"

namespace torchprof {

struct PlacedCall {
  const CudaCall* call = nullptr;
  uint32_t reuse = 0;                  // how many earlier calls had the same correlation id
  std::optional<SpanPlace> innermost;  // the innermost span on the call's thread at its midpoint
  std::optional<SpanPlace> owner;      // the innermost enclosing operator, else the innermost range
  std::optional<SpanPlace> caller;     // on autograd's threads: the span open in backward()'s caller
};

struct PlacedEvent {
  const DeviceEvent* event = nullptr;
  const PlacedCall* launch = nullptr;  // null if the launch was not recorded
  const Step* step = nullptr;          // the step in which the event was launched
  std::optional<NameIndex> owner;      // the operator or range that the event is charged to

  [[nodiscard]] bool is_work() const { return event->kind != DeviceEventKind::kSync; }
  [[nodiscard]] std::optional<SpanPlace> launcher() const { return launch ? launch->owner : std::nullopt; }
  [[nodiscard]] Nanos launched() const { return launch != nullptr ? launch->call->start : event->start; }
};

class ProcessAttribution;

// The span that says where device work came from: the call that was captured for a node of a CUDA graph, and
// otherwise the owner of the launch.
struct Maker {
  const ProcessAttribution* source = nullptr;  // of the process, or of its graph captures
  SpanPlace place;

  [[nodiscard]] const Span& span() const;
  [[nodiscard]] const Origin& origin() const;
};

class ProcessAttribution {
 public:
  ProcessAttribution(const Profile& profile, const Process& process);
  ProcessAttribution(const ProcessAttribution&) = delete;
  ProcessAttribution(ProcessAttribution&&) = default;

  [[nodiscard]] const Process& process() const { return process_; }
  [[nodiscard]] const Origin& origin(SpanPlace place) const { return origins_[place]; }
  // Calls and events are both sorted by start time.
  [[nodiscard]] const std::vector<PlacedCall>& calls() const { return calls_; }
  [[nodiscard]] const std::vector<PlacedEvent>& events() const { return events_; }
  [[nodiscard]] std::optional<Maker> maker_of(const PlacedEvent& placed) const;
  [[nodiscard]] const ProcessAttribution* graph_captures() const { return graph_captures_.get(); }
  // For the track of an autograd thread, returns the track of the thread that called backward().
  [[nodiscard]] std::optional<uint32_t> caller_of(uint32_t track) const { return callers_[track]; }
  // Returns the tracks of a thread, and those of the autograd threads that run its backward passes.
  [[nodiscard]] std::vector<uint32_t> tracks_working_for(int64_t tid) const;
  // The time in which an operator ran on any of those tracks.
  [[nodiscard]] IntervalSet operator_time_of(int64_t tid) const;
  // Returns the spans around a call, innermost first, and then the ranges open in the caller of backward().
  [[nodiscard]] std::vector<SpanPlace> enclosing(const PlacedCall& call) const;
  // Returns the outermost operator that contains `place`, or `place` itself if there is none.
  [[nodiscard]] SpanPlace outermost_call(SpanPlace place) const;

 private:
  void place_calls();
  void place_events(const Loop& loop);

  const Process& process_;
  const Names& names_;
  Origins origins_;
  std::vector<std::optional<uint32_t>> callers_;
  std::vector<PlacedCall> calls_;
  std::vector<PlacedEvent> events_;
  std::unique_ptr<ProcessAttribution> graph_captures_;
};

using Attribution = std::vector<ProcessAttribution>;  // one for each of the profile's processes
Attribution attribute(const Profile& profile);

}  // namespace torchprof
