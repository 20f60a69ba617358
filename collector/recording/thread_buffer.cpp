#include "collector/recording/thread_buffer.h"

#include "collector/base/errno_guard.h"
#include "collector/recording/recording_writer.h"

namespace torchprof {

ThreadBuffer::ThreadBuffer(RecordingWriter& recording, uint32_t writer)
    : clock_(recording.header().clock),
      origin_(recording.header().first_anchor.ticks),
      events_(recording.pool(), writer),
      recording_(recording),
      operator_names_(recording.names()) {}

void ThreadBuffer::adopt(ThreadId thread) {
  thread_ = thread;
  events_.switch_to(thread);
}

void ThreadBuffer::append_in_full(const SpanStart& start, Ticks end) {
  const uint8_t flags = start.thread == thread_ ? 0 : kEndedElsewhere;
  events_.append(FullSpan{head_of<FullSpan>(Tag::kSpan, 0, flags), start, end});
}

void ThreadBuffer::give_back(OpenSpan& span) {
  span.next_free = given_back_.load(std::memory_order_relaxed);
  while (!given_back_.compare_exchange_weak(span.next_free, &span, std::memory_order_release)) {
  }
}

bool ThreadBuffer::refill() {
  free_ = given_back_.exchange(nullptr, std::memory_order_acquire);
  if (free_ != nullptr) return true;
  const ErrnoGuard guard;
  const std::span<SpanStart> slots = recording_.take_slots();
  auto* spans = slots.empty() ? nullptr : new (std::nothrow) OpenSpan[slots.size()];
  if (spans == nullptr) return false;
  for (size_t i = 0; i < slots.size(); ++i) {
    spans[i].owner = this;
    spans[i].slot = &slots[i];
    spans[i].next_free = i + 1 < slots.size() ? &spans[i + 1] : nullptr;
  }
  free_ = spans;
  return true;
}

OpenSpan* ThreadBuffer::lose_span() {
  count_lost(recording_.pool());
  return nullptr;
}

}  // namespace torchprof
