#include "shim/observer.h"

#include "shim/collectives.h"
#include "shim/compilations.h"
#include "shim/inputs.h"
#include "shim/marks.h"
#include "shim/module_calls.h"
#include "shim/process_recording.h"
#include "shim/python_marker.h"
#include "shim/python_modules.h"
#include "shim/stacks.h"
#include "shim/startup.h"
#include "shim/torch_layout.h"

namespace torchprof {
namespace {

LibTorch torch;
const TorchLayout* layout;
bool with_inputs;
// A registered callback costs autograd time at every node, even if it is only for ranges. So ours is added to
// each range's own list, in a build where those are seen to pass through us.
enum class RangeLists : uint8_t { kUnseen, kSeen, kJoined };
std::atomic<RangeLists> range_lists;
uint64_t operator_callbacks;  // their handle, or 0 while they are off
[[gnu::tls_model("initial-exec")]] thread_local uint32_t operator_depth;
struct OpenOperator {
  NameId name;
  uint32_t place_in_program;
};
// By depth, modulo its size.
[[gnu::tls_model("initial-exec")]] thread_local std::array<OpenOperator, 32> open_operators;

OpenOperator& operator_at(uint32_t depth) { return open_operators[depth % open_operators.size()]; }

// A thread has a buffer only once there is a conductor.
Conductor& conductor() { return *this_conductor.load(std::memory_order_relaxed); }

// Only a span that the program itself calls for has a stack: an outermost one, or one in Python code that an
// operator has called back into.
template <SpanKind kKind>
void describe_call(SpanDetails& details, const RecordFunction* function, ThreadBuffer& buffer) {
  const uint32_t outer_depth = operator_depth - (kKind == SpanKind::kOperator ? 1 : 0);
  const auto place = static_cast<uint32_t>(place_in_program());
  if (kKind == SpanKind::kOperator) operator_at(operator_depth).place_in_program = place;
  if (outer_depth == 0 || place != operator_at(outer_depth).place_in_program)
    details.stack = stack_of_call(buffer);
  if (with_inputs && function != nullptr) details.inputs = record_inputs(*function, buffer);
}

template <SpanKind kKind>
OpenSpan* begin_span(std::string_view text, const RecordFunction* function) {
  ThreadBuffer* buffer = thread_buffer();
  if (buffer == nullptr || (kKind == SpanKind::kOperator && this_thread_is_compiling)) return nullptr;
  NameTable& names = buffer->recording().names();
  const NameId name = names.intern(text, kKind);
  if (kKind == SpanKind::kOperator) operator_at(operator_depth).name = name;
  const bool plain = kKind == SpanKind::kOperator && (name == NameId::kNone || names.role(name).bits() == 0);
  if (plain && !conductor().recording()) return nullptr;
  if (plain && operator_depth == 1 && conductor().lacks_steps()) note_module_call(*buffer);
  SpanDetails details;
  if (layout != nullptr && function != nullptr) {
    details.sequence_number = field_at<int64_t>(function, layout->sequence_number);
    details.forward_thread = field_at<uint32_t>(function, layout->forward_thread);
  }
  if (plain) describe_call<kKind>(details, function, *buffer);
  OpenSpan* span = buffer->begin(name, details);
  if (span == nullptr) return nullptr;
  span->marks = false;
  if (plain) return span;
  begin_marks(*span, kKind, conductor());
  if (names.role(name).landmark() == Landmark::kCollectiveCall) describe_collective(*span, *function);
  // Only now is it known whether the span has opened a window.
  if (!conductor().recording()) return span;
  describe_call<kKind>(details, function, *buffer);
  span->slot->stack = details.stack;
  span->slot->inputs = details.inputs;
  if (kKind == SpanKind::kRange) span->slot->cpu_time = system_time(CLOCK_THREAD_CPUTIME_ID);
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
  if (Nanos& cpu_time = span->slot->cpu_time; kKind == SpanKind::kRange && cpu_time != kUnknownCpuTime) {
    cpu_time = span->slot->thread == buffer->thread() ? system_time(CLOCK_THREAD_CPUTIME_ID) - cpu_time
                                                      : kUnknownCpuTime;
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
    if (operator_depth == 0 && !this_thread_is_compiling) {
      if (module_call_code.load(std::memory_order_relaxed) == nullptr) look_for_modules();
      if (python_markers_are_missing()) look_for_python_markers();
      look_for_compiler();
    }
    if (kKind == SpanKind::kOperator) ++operator_depth;
    return OwnedContext{
        reinterpret_cast<ObserverContext*>(begin_span<kKind>(torch.name(&function), &function))};
  };
  callbacks.pair.end = [](const RecordFunction& /*function*/, ObserverContext* context) {
    if (kKind == SpanKind::kOperator && operator_depth > 0) --operator_depth;
    end_span<kKind>(reinterpret_cast<OpenSpan*>(context));
  };
  callbacks.needs_inputs = with_inputs;
  callbacks.scopes.fill(kKind == SpanKind::kOperator);
  callbacks.scopes[kUserScope] = kKind == SpanKind::kRange;
  return callbacks;
}

}  // namespace

void observe_torch(const LibTorch& found) {
  torch = found;
  layout = match_layout(torch);
  with_inputs = startup().settings.shapes && prepare_inputs(torch);
  prepare_stacks();
  if (layout != nullptr && range_lists == RangeLists::kSeen) {
    range_lists = RangeLists::kJoined;
  } else {
    torch.add_callback(callbacks_for<SpanKind::kRange>());
  }
  if (layout == nullptr) {
    note(
        "This build of PyTorch has a layout that torchprof does not know, so only names and times were "
        "recorded.");
  } else if (startup().settings.shapes && !with_inputs) {
    note(
        "This build of PyTorch lays tensors out in a way that torchprof does not know, so there are no "
        "shapes or FLOPs.");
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
      chosen.needs_inputs |= with_inputs;
    } else if (RecordingWriter* recording = existing_recording()) {
      count_lost(recording->pool());
    }
  }
}

NameId innermost_operator() { return operator_depth == 0 ? NameId::kNone : operator_at(operator_depth).name; }

OpenSpan* begin_range(std::string_view name) { return begin_span<SpanKind::kRange>(name, nullptr); }

void end_range(OpenSpan* span) { end_span<SpanKind::kRange>(span); }

}  // namespace torchprof
