// Begins, describes and ends spans. The code that runs for every operator is inline here, so that each
// RecordFunction callback in shim/observer compiles to one function. Ranges and markers are out of line.
#pragma once

#include "collector/recording/gpu_records.h"
#include "shim/process/process_recording.h"
#include "shim/stacks/stacks.h"
#include "shim/torch/inputs.h"
#include "shim/torch/layout.h"

namespace torchprof {

// The values that every operator reads, kept in one cache line.
struct alignas(64) ObserverConfig {
  const char* (*name_of)(const RecordFunction*);
  const TorchLayout* layout;
  bool with_inputs;
  bool with_stacks;
  bool in_graph_capture;  // changes while other threads read it
};
constinit inline ObserverConfig observer_config{};

struct OpenOperator {
  NameId name;
  uint32_t python_location;  // FrameWalk::location(); 0 without Python frames, or if not recorded
  StackId stack;             // the operator's stack, or else its caller's; kNone if not recorded
  CapturedCallId captured;
};
[[gnu::tls_model("initial-exec")]] constinit inline thread_local uint32_t operator_depth = 0;
// Indexed by depth, modulo the array's size.
[[gnu::tls_model("initial-exec")]] constinit inline thread_local std::array<OpenOperator, 32>
    open_operators{};

inline OpenOperator& operator_at(uint32_t depth) { return open_operators[depth % open_operators.size()]; }

// Never null for a thread that has a buffer, because the controller is created before any buffer.
inline ScheduleController& controller() { return *this_controller.load(std::memory_order_relaxed); }

// A span gets a stack only if the program called it directly: it is outermost, or it was called from Python
// code that an enclosing operator called back into.
template <SpanKind kKind>
[[gnu::always_inline]] inline StackId stack_of_span(ThreadBuffer& buffer) {
  const uint32_t outer_depth = operator_depth - (kKind == SpanKind::kOperator ? 1 : 0);
  const FrameWalk frames = current_python_frames();
  const auto location = static_cast<uint32_t>(frames.location());
  const bool is_own = outer_depth == 0 || location != operator_at(outer_depth).python_location;
  const StackId stack = is_own ? stack_of_call(buffer, frames) : operator_at(outer_depth).stack;
  if (kKind == SpanKind::kOperator) {
    operator_at(operator_depth).python_location = location;
    operator_at(operator_depth).stack = stack;
  }
  return is_own ? stack : StackId::kNone;
}

template <SpanKind kKind>
[[gnu::always_inline]] inline void describe_call(SpanDetails& details, const RecordFunction* function,
                                                 ThreadBuffer& buffer) {
  if (observer_config.with_stacks) details.stack = stack_of_span<kKind>(buffer);
  if (observer_config.with_inputs && function != nullptr) details.inputs = record_inputs(*function, buffer);
}

[[gnu::always_inline]] inline SpanDetails autograd_details(const RecordFunction* function) {
  const TorchLayout* layout = observer_config.layout;
  if (layout == nullptr || function == nullptr) return {};
  return {field_at<int64_t>(function, layout->sequence_number),
          field_at<uint32_t>(function, layout->forward_thread)};
}

// Begins a range, or an operator that has a NameRole. Returns null if the span is lost.
template <SpanKind kKind>
OpenSpan* begin_marked_span(NameId name, const RecordFunction* function, ThreadBuffer& buffer);
// Ends a span on any thread. Ignores null.
template <SpanKind kKind>
void end_any_span(OpenSpan* span);

// `function` is null for a range that does not come from PyTorch. Returns null if the range is lost.
OpenSpan* begin_range(std::string_view text, const RecordFunction* function = nullptr);
inline void end_range(OpenSpan* span) { end_any_span<SpanKind::kRange>(span); }

// Gives the same result as current_stack(), but reuses the enclosing operator's stack where it can.
StackId stack_of_allocation(ThreadBuffer& buffer);

}  // namespace torchprof
