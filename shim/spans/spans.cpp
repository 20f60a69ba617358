#include "shim/spans/spans.h"

#include "collector/base/errno_guard.h"
#include "collector/recording/server_steps.h"
#include "shim/spans/process_groups.h"
#include "shim/spans/span_edges.h"
#include "shim/torch/collectives.h"

namespace torchprof {

template <SpanKind kKind>
OpenSpan* begin_marked_span(NameId name, const RecordFunction* function, ThreadBuffer& buffer) {
  SpanDetails details = autograd_details(function);
  OpenSpan* span = buffer.begin(name, details);
  if (span == nullptr) return nullptr;
  on_span_begin(*span, kKind, controller());
  const KnownName known_name = buffer.recording().names().role(name).known_name();
  if (known_name == KnownName::kCollectiveCall && observer_config.layout != nullptr)
    describe_collective(*span, *function);
  if (known_name == KnownName::kCollective ||
      (known_name == KnownName::kRoutine && backend_in_use.peer != kNoPeer))
    log_group_call(*span, observer_config.with_inputs ? function : nullptr);
  // Check only now, because this span may itself have opened a window.
  if (!controller().recording()) return span;
  describe_call<kKind>(details, function, buffer);
  span->slot->stack = details.stack;
  span->slot->inputs = details.inputs;
  if (kKind == SpanKind::kRange) span->slot->cpu_time = system_time(CLOCK_THREAD_CPUTIME_ID);
  return span;
}
template OpenSpan* begin_marked_span<SpanKind::kOperator>(NameId, const RecordFunction*, ThreadBuffer&);

namespace {

// The journal is never evicted, so the name goes there without its numbers, unless the user's markers ask for
// those numbers. The whole name goes in the timeline.
OpenSpan* begin_server_step(std::string_view text, const RecordFunction* function, ThreadBuffer& buffer) {
  const ErrnoGuard guard;
  NameTable& names = buffer.recording().names();
  const std::string shared = without_numbers(text);
  const auto role_of = [&](std::string_view name) {
    return names.markers().role_of(name, SpanKind::kRange).bits();
  };
  const NameId name = names.intern(role_of(shared) == role_of(text) ? shared : text, SpanKind::kRange);
  OpenSpan* span = begin_marked_span<SpanKind::kRange>(name, function, buffer);
  if (span == nullptr || text.size() > kMaxTextLength) return span;
  buffer.recording().timeline().append(
      ExactNameRecord{head_of<ExactNameRecord>(Tag::kExactName, static_cast<uint32_t>(text.size())),
                      span->slot->begin},
      std::as_bytes(std::span(text)));
  return span;
}

}  // namespace

OpenSpan* begin_range(std::string_view text, const RecordFunction* function) {
  ThreadBuffer* buffer = thread_buffer();
  if (buffer == nullptr) return nullptr;
  if (server_step_of(text) != nullptr) [[unlikely]] {
    return begin_server_step(text, function, *buffer);
  }
  const NameId name = buffer->recording().names().intern(text, SpanKind::kRange);
  return begin_marked_span<SpanKind::kRange>(name, function, *buffer);
}

template <SpanKind kKind>
void end_any_span(OpenSpan* span) {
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
  if (kKind == SpanKind::kOperator && !span->is_marker) return buffer->end(*span, end);
  if (span->copy_of_end != nullptr) store_release(*std::exchange(span->copy_of_end, nullptr), end);
  // Check before telling the controller: keep a span whose end closes a window, but not one that opens it.
  const bool was_wanted = controller().wants(span->slot->begin);
  on_span_end(*span, kKind, end, controller());
  buffer->end(*span, end, was_wanted || (!span->is_marker && controller().wants(span->slot->begin)));
}
template void end_any_span<SpanKind::kOperator>(OpenSpan*);
template void end_any_span<SpanKind::kRange>(OpenSpan*);

StackId stack_of_allocation(ThreadBuffer& buffer) {
  const OpenOperator& open = operator_at(operator_depth);
  const FrameWalk frames = current_python_frames();
  const bool unmoved = operator_depth > 0 && open.stack != StackId::kNone &&
                       open.python_location == static_cast<uint32_t>(frames.location());
  return unmoved ? open.stack : current_stack(buffer, frames);
}

}  // namespace torchprof
