#include "report/read/recording/graph_replays.h"

#include <fmt/format.h>

#include <set>

#include "report/io/readable.h"
#include "report/read/recording/recorded_inputs.h"

namespace torchprof {
namespace {

constexpr size_t kMaxCapturedDepth = 200;

class CapturedCalls {
 public:
  explicit CapturedCalls(const LaunchContext& context) : context_(context) {
    if (context.process.graph_captures.empty()) context.process.graph_captures.emplace_back();
    for (const auto& [id, call] : context.recording.gpu.captured_calls) add(id, call);
  }

  void describe(CapturedCallId id, DeviceEvent& event) {
    const auto place = places_.find(id);
    if (place == places_.end()) return;
    Span& span = tracks()[place->second.track].spans[place->second.span];
    if (unnamed_.erase(place->second) != 0) span.name = context_.name_for(event);
    event.captured_call = place->second;
    event.captured_operator = span.name;
  }

 private:
  struct Thread {
    uint32_t track = 0;
    std::vector<uint32_t> open;
  };

  std::vector<Track>& tracks() { return context_.process.graph_captures.front().tracks; }

  InputsIndex inputs_of(InputsId id) {
    const auto [entry, added] = inputs_.try_emplace(id);
    if (const auto words = context_.recording.inputs.find(id);
        added && words != context_.recording.inputs.end())
      entry->second = context_.profile.inputs.intern(decode_inputs(words->second));
    return entry->second;
  }

  void add(CapturedCallId id, const CapturedCallRecord& call) {
    const Recording& recording = context_.recording;
    const auto record = recording.threads.find(call.thread);
    if (record == recording.threads.end()) return;
    const auto [entry, is_new] =
        threads_.try_emplace(call.thread, Thread{static_cast<uint32_t>(tracks().size())});
    if (is_new) tracks().push_back({record->second.tid});
    Thread& thread = entry->second;
    const auto parent = places_.find(call.parent);
    const auto is_parent = [&](uint32_t span) {
      return parent != places_.end() && parent->second == SpanPlace{thread.track, span};
    };
    while (!thread.open.empty() && !is_parent(thread.open.back())) thread.open.pop_back();

    const auto name = recording.names.find(NameId{call.head.value});
    const bool is_launch = name == recording.names.end();
    const StackIndex stack = context_.stacks[call.stack];
    if (thread.open.size() == kMaxCapturedDepth ||
        (is_launch && !context_.deserves_span(stack, !thread.open.empty()))) {
      if (!thread.open.empty()) places_[id] = {thread.track, thread.open.back()};
      return;
    }
    std::vector<Span>& spans = tracks()[thread.track].spans;
    const Nanos start(2 * static_cast<int64_t>(id));
    Span& span = spans.emplace_back(Span{{start, start}});
    span.name = context_.profile.names.intern(is_launch ? "launch" : name->second.text, SpanKind::kOperator);
    span.parent = thread.open.empty() ? kNoParent : thread.open.back();
    span.sequence_number = call.sequence_number;
    span.backward = call.forward_thread != 0;
    span.autograd_thread = span.backward ? call.forward_thread : record->second.autograd_thread;
    span.inputs = inputs_of(call.inputs);
    span.stack = stack;
    thread.open.push_back(static_cast<uint32_t>(spans.size() - 1));
    for (const uint32_t open : thread.open) spans[open].end = start + Nanos(1);
    places_[id] = {thread.track, thread.open.back()};
    if (is_launch) unnamed_.insert(places_[id]);
  }

  const LaunchContext& context_;
  std::map<ThreadId, Thread> threads_;
  std::unordered_map<CapturedCallId, SpanPlace> places_;
  std::unordered_map<InputsId, InputsIndex> inputs_;
  std::set<SpanPlace> unnamed_;  // launches, which get the name of their kernel
};

// The graphs' launches and work between two pauses of tracing, each in order of its start.
struct Replays {
  std::vector<const CudaCall*> launches;
  std::vector<DeviceEvent*> work;
};

// Returns the number of events that got another correlation id.
int64_t tie_in_order(const Replays& replays, bool after_pause) {
  const std::vector<const CudaCall*>& launches = replays.launches;
  std::unordered_map<uint64_t, size_t> positions;
  for (size_t i = 0; i < launches.size(); ++i) positions[launches[i]->correlation] = i;
  std::set<size_t> with_own_work;
  for (const DeviceEvent* event : replays.work) {
    if (positions.contains(event->correlation)) with_own_work.insert(positions[event->correlation]);
  }
  int64_t tied = 0;
  size_t next = 0;  // the launch after the one that is running
  std::set<uint64_t> nodes_run;
  uint32_t graph = 0;
  for (DeviceEvent* event : replays.work) {
    if (positions.contains(event->correlation)) {
      next = positions[event->correlation] + 1;
      continue;
    }
    // Where other ids are right, an unknown id is that of a launch that was not recorded.
    if (event->correlation != 0 && (!after_pause || !with_own_work.empty())) continue;
    const bool starts_again =
        std::exchange(graph, event->graph) != event->graph || nodes_run.contains(event->graph_node);
    if ((starts_again || next == 0) && next < launches.size() && !with_own_work.contains(next) &&
        launches[next]->start <= event->start) {
      ++next;
      nodes_run.clear();
    }
    nodes_run.insert(event->graph_node);
    if (next == 0) continue;
    event->correlation = launches[next - 1]->correlation;
    ++tied;
  }
  return tied;
}

}  // namespace

uint64_t original_node(const RecordedGpu& gpu, uint64_t node) {
  constexpr int kMaxCopies = 16;
  for (int copies = 0; copies < kMaxCopies; ++copies) {
    const auto found = gpu.graph_nodes.find(node);
    if (found == gpu.graph_nodes.end() || found->second.original == 0) break;
    node = found->second.original;
  }
  return node;
}

void add_captured_calls(const LaunchContext& context, GpuActivity& gpu) {
  const RecordedGpu& recorded = context.recording.gpu;
  if (recorded.captured_nodes.empty()) return;
  CapturedCalls calls(context);
  for (DeviceEvent& event : gpu.events) {
    if (event.graph == 0) continue;
    const auto call = recorded.captured_nodes.find(original_node(recorded, event.graph_node));
    if (call != recorded.captured_nodes.end()) calls.describe(call->second, event);
  }
}

void tie_replays_to_launches(const IntervalSet& windows, const IntervalSet& pauses, bool subscribed_late,
                             GpuActivity& gpu, Profile& profile) {
  NameCache is_replay(profile.names, [](std::string_view name) {
    return name.find("GraphLaunch") != std::string_view::npos;
  });
  std::map<ptrdiff_t, Replays> periods;
  const auto period_at = [&](Nanos time) -> Replays& {
    return periods[std::ranges::upper_bound(pauses, time, {}, &Interval::end) - pauses.begin()];
  };
  for (const CudaCall& call : gpu.calls) {
    if (is_replay[call.name] && !begins_in(pauses, call)) period_at(call.start).launches.push_back(&call);
  }
  for (DeviceEvent& event : gpu.events) {
    if (event.graph != 0) period_at(event.start).work.push_back(&event);
  }
  int64_t tied = 0;
  bool has_unknown_graph = false;
  for (auto& [position, replays] : periods) {
    if (replays.launches.empty()) continue;
    std::ranges::sort(replays.launches, {}, &CudaCall::start);
    std::ranges::sort(replays.work, {}, &DeviceEvent::start);
    tied += tie_in_order(replays, position > 0);
    const auto is_known = [](const DeviceEvent* event) { return event->captured_operator.has_value(); };
    has_unknown_graph |= std::ranges::none_of(replays.work, is_known) &&
                         std::ranges::any_of(replays.launches,
                                             [&](const CudaCall* call) { return begins_in(windows, *call); });
  }
  if (tied > 0) {
    profile.notices.push_back(
        fmt::format("CUPTI did not say which replay of a CUDA graph ran {}, as happens in a WHILE node. They "
                    "were matched to "
                    "the replays in order.",
                    counted(tied, "kernel")));
  }
  if (has_unknown_graph && subscribed_late) {
    profile.notices.emplace_back(
        "A CUDA graph was made without PyTorch, before CUPTI started. Its kernels have no operator, and "
        "those of a "
        "WHILE node may be missing, which would show as idle time. TORCHPROF_SCHEDULE=all starts CUPTI "
        "earlier.");
  }
}

}  // namespace torchprof
