// Ties each device event to the call that launched it, and each call to the spans that it was made in. Both
// the analyses and the trace read this, so they cannot disagree. It points into the profile.
#pragma once

#include "report/attribute/origins.h"

namespace torchprof {

struct PlacedCall {
  const CudaCall* call = nullptr;
  uint32_t reuse = 0;                  // how many earlier calls had its correlation id
  std::optional<SpanPlace> innermost;  // of the spans on its thread that hold its midpoint
  std::optional<SpanPlace> owner;      // the innermost operator among them, else the innermost range
  std::optional<SpanPlace> caller;     // on autograd's threads: where the thread that called backward was
};

struct PlacedEvent {
  const DeviceEvent* event = nullptr;
  const PlacedCall* launch = nullptr;  // null for an orphan
  const Step* step = nullptr;          // the one that launched it
  std::optional<NameIndex> owner;      // the one operator or range that it is charged to

  [[nodiscard]] bool is_work() const { return event->kind != DeviceEventKind::kSync; }
  [[nodiscard]] Nanos launched() const { return launch != nullptr ? launch->call->start : event->start; }
};

class ProcessAttribution {
 public:
  ProcessAttribution(const Profile& profile, const Process& process);
  ProcessAttribution(const ProcessAttribution&) = delete;
  ProcessAttribution(ProcessAttribution&&) = default;

  [[nodiscard]] const Process& process() const { return process_; }
  [[nodiscard]] const Origin& origin(SpanPlace place) const { return origins_[place]; }
  // Both in order of their start.
  [[nodiscard]] const std::vector<PlacedCall>& calls() const { return calls_; }
  [[nodiscard]] const std::vector<PlacedEvent>& events() const { return events_; }
  // For a track of one of autograd's threads, the track of the thread whose backward passes it runs.
  [[nodiscard]] std::optional<uint32_t> caller_of(uint32_t track) const { return callers_[track]; }
  // The operators and ranges around a call, innermost first, and then its caller's ranges.
  [[nodiscard]] std::vector<SpanPlace> enclosing(const PlacedCall& call) const;

 private:
  void place_calls();
  void place_events(const Loop& loop);

  const Process& process_;
  const Names& names_;
  Origins origins_;
  std::vector<std::optional<uint32_t>> callers_;
  std::vector<PlacedCall> calls_;
  std::vector<PlacedEvent> events_;
};

// One for each of the profile's processes.
using Attribution = std::vector<ProcessAttribution>;
Attribution attribute(const Profile& profile);

}  // namespace torchprof
