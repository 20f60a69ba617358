#include "report/prepare/communication.h"

#include <set>

#include "report/model/collective_names.h"
#include "report/model/find_launch.h"

namespace torchprof {
namespace {

// The innermost operator that was running on the call's thread, or null.
const Span* operator_around(const Names& names, const Process& process, const CudaCall& call) {
  for (const Track& track : process.tracks) {
    if (track.tid != call.tid || track.lane != 0) continue;
    for (uint32_t at = innermost_at(track, call.middle()); at != kNoParent; at = track.spans[at].parent) {
      if (names[track.spans[at].name].kind == SpanKind::kOperator) return &track.spans[at];
    }
  }
  return nullptr;
}

// Identifies one call of an operator: by its span, or in a CUDA graph, by its name and the graph's launch.
struct OperatorCall {
  NameIndex name{};
  const Span* span = nullptr;
  uint64_t graph_launch = 0;

  auto operator<=>(const OperatorCall&) const = default;
};

void mark_by_operator(const Names& names, Process& process) {
  std::vector<const CudaCall*> launches;
  for (const CudaCall& call : process.gpu.calls) {
    if (call.effect == CallEffect::kLaunch) launches.push_back(&call);
  }
  const auto call_of = [](const CudaCall* call) -> const CudaCall& { return *call; };
  std::ranges::sort(launches, {}, [](const CudaCall* call) { return launch_order(*call); });
  const auto launcher_of = [&](const DeviceEvent& event) -> std::optional<OperatorCall> {
    if (event.captured_operator) return OperatorCall{*event.captured_operator, nullptr, event.correlation};
    const auto* launch = find_launch(launches, event, call_of);
    const Span* span = launch == nullptr ? nullptr : operator_around(names, process, **launch);
    if (span == nullptr) return std::nullopt;
    return OperatorCall{span->name, span};
  };

  NameCache collectives(names, collective_of_operator);
  NameCache is_local(names, is_local_kernel);
  std::set<OperatorCall> explained;  // the calls that launched a kernel whose name says that it communicates
  std::vector<std::pair<DeviceEvent*, OperatorCall>> candidates;
  for (DeviceEvent& event : process.gpu.events) {
    if (event.kind != DeviceEventKind::kKernel || (!event.communicates && is_local[event.name])) continue;
    const std::optional<OperatorCall> launcher = launcher_of(event);
    if (!launcher || !collectives[launcher->name]) continue;
    if (event.communicates) {
      explained.insert(*launcher);
    } else {
      candidates.emplace_back(&event, *launcher);
    }
  }
  for (const auto& [event, launcher] : candidates) event->communicates = !explained.contains(launcher);
}

}  // namespace

void mark_communication(const Names& names, Process& process) {
  NameCache collectives(names, collective_of_kernel);
  for (DeviceEvent& event : process.gpu.events) {
    if (event.kind == DeviceEventKind::kKernel) event.communicates = collectives[event.name].has_value();
  }
  const auto is_collective = [](const Name& name) {
    return name.kind == SpanKind::kOperator && collective_of_operator(name.text).has_value();
  };
  if (std::ranges::any_of(names, is_collective)) mark_by_operator(names, process);
}

}  // namespace torchprof
