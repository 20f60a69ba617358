#include "shim/observer/observer.h"

#include "shim/observer/compilations.h"
#include "shim/observer/python_marker.h"
#include "shim/process/process_recording.h"
#include "shim/process/startup.h"
#include "shim/python/modules.h"
#include "shim/spans/marks.h"
#include "shim/stacks/module_calls.h"
#include "shim/stacks/stacks.h"
#include "shim/torch/callback_lists.h"
#include "shim/torch/collectives.h"
#include "shim/torch/inputs.h"
#include "shim/torch/layout.h"

namespace torchprof {
namespace {

// What every operator reads, in one cache line.
struct alignas(64) {
  const char* (*name_of)(const RecordFunction*);
  const TorchLayout* layout;
  bool with_inputs;
  bool with_stacks;
} observing;

struct OpenOperator {
  NameId name;
  uint32_t place_in_program;  // 0 without Python frames, or if it was not described
  StackId stack;              // its own, or else its caller's; kNone if it was not described
};
[[gnu::tls_model("initial-exec")]] thread_local uint32_t operator_depth;
// By depth, modulo its size.
[[gnu::tls_model("initial-exec")]] thread_local std::array<OpenOperator, 32> open_operators;

OpenOperator& operator_at(uint32_t depth) { return open_operators[depth % open_operators.size()]; }

// A thread has a buffer only once there is a controller.
ScheduleController& controller() { return *this_controller.load(std::memory_order_relaxed); }

// Only a span that the program itself calls for has a stack: an outermost one, or one in Python code that an
// operator has called back into.
template <SpanKind kKind>
[[gnu::always_inline]] inline StackId stack_of_span(ThreadBuffer& buffer) {
  const uint32_t outer_depth = operator_depth - (kKind == SpanKind::kOperator ? 1 : 0);
  const FrameWalk frames = frames_of_program();
  const auto place = static_cast<uint32_t>(frames.place());
  const bool is_own = outer_depth == 0 || place != operator_at(outer_depth).place_in_program;
  const StackId stack = is_own ? stack_of_call(buffer, frames) : operator_at(outer_depth).stack;
  if (kKind == SpanKind::kOperator) {
    operator_at(operator_depth).place_in_program = place;
    operator_at(operator_depth).stack = stack;
  }
  return is_own ? stack : StackId::kNone;
}

template <SpanKind kKind>
[[gnu::always_inline]] inline void describe_call(SpanDetails& details, const RecordFunction* function,
                                                 ThreadBuffer& buffer) {
  if (observing.with_stacks) details.stack = stack_of_span<kKind>(buffer);
  if (observing.with_inputs && function != nullptr) details.inputs = record_inputs(*function, buffer);
}

[[gnu::always_inline]] inline SpanDetails autograd_details(const RecordFunction* function) {
  const TorchLayout* layout = observing.layout;
  if (layout == nullptr || function == nullptr) return {};
  return {field_at<int64_t>(function, layout->sequence_number),
          field_at<uint32_t>(function, layout->forward_thread)};
}

// A range, or an operator that means something to the schedule.
template <SpanKind kKind>
[[gnu::noinline]] OpenSpan* begin_marked_span(NameId name, const RecordFunction* function,
                                              ThreadBuffer& buffer) {
  SpanDetails details = autograd_details(function);
  OpenSpan* span = buffer.begin(name, details);
  if (span == nullptr) return nullptr;
  begin_marks(*span, kKind, controller());
  if (buffer.recording().names().role(name).known_name() == KnownName::kCollectiveCall &&
      observing.layout != nullptr)
    describe_collective(*span, *function);
  // Only now is it known whether the span has opened a window.
  if (!controller().recording()) return span;
  describe_call<kKind>(details, function, buffer);
  span->slot->stack = details.stack;
  span->slot->inputs = details.inputs;
  if (kKind == SpanKind::kRange) span->slot->cpu_time = system_time(CLOCK_THREAD_CPUTIME_ID);
  return span;
}

OpenSpan* begin_named_range(std::string_view text, const RecordFunction* function) {
  ThreadBuffer* buffer = thread_buffer();
  if (buffer == nullptr) return nullptr;
  const NameId name = buffer->recording().names().intern(text, SpanKind::kRange);
  return begin_marked_span<SpanKind::kRange>(name, function, *buffer);
}

template <SpanKind kKind>
[[gnu::noinline]] void end_any_span(OpenSpan* span) {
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
  const bool was_wanted = controller().wants(span->slot->begin);
  end_marks(*span, kKind, end, controller());
  buffer->end(*span, end, was_wanted || (!span->marks && controller().wants(span->slot->begin)));
}

// Only an outermost span is sure to hold no lock that a Python thread may be waiting for.
void look_around() {
  if (this_thread_is_compiling) return;
  if (module_call_code.load(std::memory_order_relaxed) == nullptr) look_for_modules();
  if (python_markers_are_missing()) look_for_python_markers();
  look_for_compiler();
}

// The context is how an end finds its span, in whatever order and on whatever thread it comes.
OwnedContext context_of(OpenSpan* span) { return {reinterpret_cast<ObserverContext*>(span)}; }

[[gnu::hot]] OwnedContext on_operator_start(const RecordFunction& function) {
  if (operator_depth == 0) look_around();
  OpenOperator& open = operator_at(++operator_depth);
  open = {};
  ThreadBuffer* buffer = thread_buffer();
  if (buffer == nullptr || this_thread_is_compiling) return {};
  const auto [name, role] = buffer->operator_names().find(observing.name_of(&function));
  open.name = name;
  if (role.bits() != 0) [[unlikely]] {
    return context_of(begin_marked_span<SpanKind::kOperator>(name, &function, *buffer));
  }
  if (!controller().recording()) return {};
  if (operator_depth == 1 && controller().lacks_steps()) note_module_call(*buffer);
  SpanDetails details = autograd_details(&function);
  describe_call<SpanKind::kOperator>(details, &function, *buffer);
  OpenSpan* span = buffer->begin(name, details);
  if (span != nullptr) span->marks = false;
  return context_of(span);
}

[[gnu::hot]] void on_operator_end(const RecordFunction& /*function*/, ObserverContext* context) {
  if (operator_depth > 0) --operator_depth;
  auto* span = reinterpret_cast<OpenSpan*>(context);
  ThreadBuffer* buffer = this_thread_buffer;
  if (span == nullptr || span->owner != buffer || span->marks) [[unlikely]] {
    return end_any_span<SpanKind::kOperator>(span);
  }
  buffer->end(*span, buffer->now());
}

OwnedContext on_range_start(const RecordFunction& function) {
  if (operator_depth == 0) look_around();
  return context_of(begin_named_range(observing.name_of(&function), &function));
}

void on_range_end(const RecordFunction& /*function*/, ObserverContext* context) {
  end_any_span<SpanKind::kRange>(reinterpret_cast<OpenSpan*>(context));
}

}  // namespace

void observe_torch(const LibTorch& torch) {
  const Settings& settings = startup().settings;
  observing = {torch.name, match_layout(torch), settings.shapes && prepare_inputs(torch), settings.stack};
  prepare_stacks();
  offer_callbacks(
      torch, {{on_operator_start, on_operator_end}, {on_range_start, on_range_end}, observing.with_inputs},
      observing.layout != nullptr);
  if (observing.layout == nullptr) {
    note(
        "This build of PyTorch has a layout that torchprof does not know, so only names and times were "
        "recorded.");
  } else if (settings.shapes && !observing.with_inputs) {
    note(
        "This build of PyTorch lays tensors out in a way that torchprof does not know, so there are no "
        "shapes or FLOPs.");
  }
  prepare_python_markers();
}

NameId innermost_operator() { return operator_depth == 0 ? NameId::kNone : operator_at(operator_depth).name; }

StackId stack_of_allocation(ThreadBuffer& buffer) {
  const OpenOperator& open = operator_at(operator_depth);
  const FrameWalk frames = frames_of_program();
  const bool unmoved = operator_depth > 0 && open.stack != StackId::kNone &&
                       open.place_in_program == static_cast<uint32_t>(frames.place());
  return unmoved ? open.stack : current_stack(buffer, frames);
}

OpenSpan* begin_range(std::string_view name) { return begin_named_range(name, nullptr); }

void end_range(OpenSpan* span) { end_any_span<SpanKind::kRange>(span); }

}  // namespace torchprof
