#include "shim/observer.h"

#include "shim/collectives.h"
#include "shim/marks.h"
#include "shim/module_calls.h"
#include "shim/process_recording.h"
#include "shim/python_marker.h"
#include "shim/torch_layout.h"

namespace torchprof {
namespace {

LibTorch torch;
const TorchLayout* layout;
// A registered callback costs autograd time at every node, even if it is only for ranges. So ours is added to
// each range's own list, in a build where those are seen to pass through us.
enum class RangeLists : uint8_t { kUnseen, kSeen, kJoined };
std::atomic<RangeLists> range_lists;
uint64_t operator_callbacks;  // their handle, or 0 while they are off
[[gnu::tls_model("initial-exec")]] thread_local uint32_t operator_depth;
// The open operators, by depth modulo its size.
[[gnu::tls_model("initial-exec")]] thread_local std::array<NameId, 32> operator_names;

// A thread has a buffer only once there is a conductor.
Conductor& conductor() { return *this_conductor.load(std::memory_order_relaxed); }

template <SpanKind kKind>
OpenSpan* begin_span(std::string_view text, const RecordFunction* function) {
  ThreadBuffer* buffer = thread_buffer();
  if (buffer == nullptr) return nullptr;
  NameTable& names = buffer->recording().names();
  const NameId name = names.intern(text, kKind);
  if (kKind == SpanKind::kOperator) operator_names[operator_depth % operator_names.size()] = name;
  const bool plain = kKind == SpanKind::kOperator && (name == NameId::kNone || names.role(name).bits() == 0);
  if (plain && !conductor().recording()) return nullptr;
  if (plain && operator_depth == 1 && conductor().lacks_steps()) note_module_call(*buffer);
  int64_t sequence_number = -1;
  uint32_t forward_thread = 0;
  if (layout != nullptr && function != nullptr) {
    sequence_number = field_at<int64_t>(function, layout->sequence_number);
    forward_thread = field_at<uint32_t>(function, layout->forward_thread);
  }
  OpenSpan* span = buffer->begin(name, sequence_number, forward_thread);
  if (span == nullptr) return nullptr;
  span->marks = false;
  if (plain) return span;
  begin_marks(*span, kKind, conductor());
  if (names.role(name).landmark() == Landmark::kCollectiveCall) describe_collective(*span, *function);
  return span;
}

template <SpanKind kKind>
void end_span(OpenSpan* span) {
  if (span == nullptr) return;
  ThreadBuffer* buffer = this_thread_buffer;
  if (span->owner != buffer) [[unlikely]] {
    // A span that was open at a fork belongs to the parent.
    if (&span->owner->recording() != existing_recording() || (buffer = thread_buffer()) == nullptr) return;
  }
  const Ticks end = buffer->now();
  if (kKind == SpanKind::kOperator && !span->marks) return buffer->end(*span, end);
  // Asked first as well, since a window that this span's end opens does not want it, and one that it closes
  // does.
  const bool was_wanted = conductor().wants(span->slot->begin);
  end_marks(*span, kKind, end, conductor());
  buffer->end(*span, end, was_wanted || (!span->marks && conductor().wants(span->slot->begin)));
}

// The context is how an end finds its span, in whatever order and on whatever thread it comes.
template <SpanKind kKind>
RecordFunctionCallback callbacks_for() {
  RecordFunctionCallback callbacks;
  callbacks.pair.start = [](const RecordFunction& function) {
    // Only an outermost span is sure to hold no lock that a Python thread may be waiting for.
    if (python_markers_are_missing() && operator_depth == 0) [[unlikely]] {
      look_for_python_markers();
    }
    if (kKind == SpanKind::kOperator) ++operator_depth;
    return OwnedContext{
        reinterpret_cast<ObserverContext*>(begin_span<kKind>(torch.name(&function), &function))};
  };
  callbacks.pair.end = [](const RecordFunction& /*function*/, ObserverContext* context) {
    if (kKind == SpanKind::kOperator && operator_depth > 0) --operator_depth;
    end_span<kKind>(reinterpret_cast<OpenSpan*>(context));
  };
  callbacks.scopes.fill(kKind == SpanKind::kOperator);
  callbacks.scopes[kUserScope] = kKind == SpanKind::kRange;
  return callbacks;
}

}  // namespace

void observe_torch(const LibTorch& found) {
  torch = found;
  layout = match_layout(torch);
  if (layout != nullptr && range_lists == RangeLists::kSeen) {
    range_lists = RangeLists::kJoined;
  } else {
    torch.add_callback(callbacks_for<SpanKind::kRange>());
  }
  if (layout == nullptr) {
    note(
        "This build of PyTorch has a layout that torchprof does not know, so only names and times were "
        "recorded.");
  }
  prepare_python_markers();
}

// Removed rather than disabled: autograd goes through every registered callback at each node that it runs.
void watch_operators(bool on) {
  if (on && operator_callbacks == 0)
    operator_callbacks = torch.add_callback(callbacks_for<SpanKind::kOperator>());
  if (!on && operator_callbacks != 0) torch.remove_callback(std::exchange(operator_callbacks, 0));
}

void join_range_callbacks(StepCallbacks& chosen) {
  if (RangeLists state = range_lists; state != RangeLists::kJoined) {
    if (state == RangeLists::kUnseen) range_lists.compare_exchange_strong(state, RangeLists::kSeen);
  } else if (torch.record_function_enabled()) {
    if (chosen.size < chosen.capacity) {
      chosen.pairs[chosen.size++] = callbacks_for<SpanKind::kRange>().pair;
    } else if (RecordingWriter* recording = existing_recording()) {
      count_lost(recording->pool());
    }
  }
}

NameId innermost_operator() {
  return operator_depth == 0 ? NameId::kNone : operator_names[operator_depth % operator_names.size()];
}

OpenSpan* begin_range(std::string_view name) { return begin_span<SpanKind::kRange>(name, nullptr); }

void end_range(OpenSpan* span) { end_span<SpanKind::kRange>(span); }

}  // namespace torchprof
