#include "shim/spans/launches.h"

#include "collector/base/errno_guard.h"

namespace torchprof {
namespace {

// The stack of a launch that the program makes itself, or kNone if the innermost operator is making it.
StackId own_stack_of_launch(ThreadBuffer& buffer) {
  if (!observer_config.with_stacks) return StackId::kNone;
  const FrameWalk frames = current_python_frames();
  if (operator_depth > 0 &&
      operator_at(operator_depth).python_location == static_cast<uint32_t>(frames.location()))
    return StackId::kNone;
  return current_stack(buffer, frames);
}

CapturedCallId add_call(ThreadBuffer& buffer, NameId name, uint32_t parent_depth,
                        const SpanDetails& details) {
  RecordingWriter& recording = buffer.recording();
  return recording.id_of<CapturedCallId>(recording.journal().append(CapturedCallRecord{
      head_of<CapturedCallRecord>(Tag::kCapturedCall, static_cast<uint32_t>(name)),
      parent_depth > 0 ? operator_at(parent_depth).captured : CapturedCallId::kNone, buffer.thread(),
      details.sequence_number, details.forward_thread, details.stack, details.inputs}));
}

}  // namespace

void record_captured_operator(const RecordFunction* function, ThreadBuffer& buffer) {
  const ErrnoGuard guard;
  SpanDetails details = autograd_details(function);
  if (observer_config.with_stacks) details.stack = stack_of_span<SpanKind::kOperator>(buffer);
  if (observer_config.with_inputs && function != nullptr)
    details.inputs = record_inputs_for_good(*function, buffer.recording().journal());
  OpenOperator& open = operator_at(operator_depth);
  open.captured = add_call(buffer, open.name, operator_depth - 1, details);
}

void record_captured_calls(bool on) {
  store_release(observer_config.in_graph_capture, on);
  controller().set_graph_capture(on);
}

CapturedCallId captured_call_of_launch() {
  ThreadBuffer* buffer = load_acquire(observer_config.in_graph_capture) ? thread_buffer() : nullptr;
  if (buffer == nullptr) return CapturedCallId::kNone;
  if (const StackId stack = own_stack_of_launch(*buffer); stack != StackId::kNone)
    return add_call(*buffer, NameId::kNone, operator_depth, {.stack = stack});
  return operator_depth > 0 ? operator_at(operator_depth).captured : CapturedCallId::kNone;
}

void note_launch(uint32_t correlation) {
  ThreadBuffer* buffer = controller().recording() ? thread_buffer() : nullptr;
  const StackId stack = buffer != nullptr ? own_stack_of_launch(*buffer) : StackId::kNone;
  if (stack == StackId::kNone || load_acquire(observer_config.in_graph_capture)) return;
  const uint8_t flags = operator_depth > 0 ? kInsideOperator : 0;
  buffer->events().append(
      LaunchSiteRecord{head_of<LaunchSiteRecord>(Tag::kLaunchSite, static_cast<uint32_t>(stack), flags),
                       buffer->now(), correlation, buffer->thread()});
}

}  // namespace torchprof
