#include "shim/observer.h"

#include "shim/process_recording.h"
#include "shim/torch_layout.h"

namespace torchprof {
namespace {

LibTorch torch;
const TorchLayout* layout;

// The context is how an end finds its span, in whatever order and on whatever thread it comes.
template <SpanKind kKind>
OwnedContext begin_span(const RecordFunction& function) {
  ThreadBuffer* buffer = thread_buffer();
  if (buffer == nullptr) return {nullptr};
  const NameId name = buffer->recording().names().intern(torch.name(&function), kKind);
  int64_t sequence_number = -1;
  uint32_t forward_thread = 0;
  if (layout != nullptr) {
    sequence_number = field_at<int64_t>(&function, layout->sequence_number);
    forward_thread = field_at<uint32_t>(&function, layout->forward_thread);
  }
  return {reinterpret_cast<ObserverContext*>(buffer->begin(name, sequence_number, forward_thread))};
}

void end_span(const RecordFunction& /*function*/, ObserverContext* context) {
  auto* span = reinterpret_cast<OpenSpan*>(context);
  if (span == nullptr) return;
  ThreadBuffer* buffer = this_thread_buffer;
  if (span->owner != buffer) [[unlikely]] {
    // A span that was open at a fork belongs to the parent.
    if (&span->owner->recording() != existing_recording() || (buffer = thread_buffer()) == nullptr) return;
  }
  buffer->end(*span, buffer->now());
}

}  // namespace

void observe_torch(const LibTorch& found) {
  torch = found;
  layout = match_layout(torch);
  if (layout == nullptr) {
    note(
        "This build of PyTorch has a layout that torchprof does not know, so only names and times were "
        "recorded.");
  }
  RecordFunctionCallback ranges{begin_span<SpanKind::kRange>, end_span};
  ranges.scopes[kUserScope] = true;
  torch.add_callback(ranges);
  RecordFunctionCallback operators{begin_span<SpanKind::kOperator>, end_span};
  operators.scopes.fill(true);
  operators.scopes[kUserScope] = false;
  torch.add_callback(operators);
}

}  // namespace torchprof
