#include "collector/recording/event_stream.h"

#include "collector/base/errno_guard.h"

namespace torchprof {

void EventStream::switch_to(ThreadId thread) {
  thread_ = thread;
  if (room_ >= sizeof(RecordHead))
    put(head_of<RecordHead>(Tag::kThreadSwitch, static_cast<uint32_t>(thread)));
}

bool EventStream::next_chunk() {
  const ErrnoGuard guard;
  ChunkHeader* next = nullptr;
  if (losses_before_retry_ == 0) {
    // Acquire the new chunk before retiring the old one, so that a stream's last chunk is never evicted.
    next = pool_.acquire(ChunkKind::kEvents, writer_, position_);
    if (next == nullptr) losses_before_retry_ = 1024;
  }
  if (next == nullptr) {
    --losses_before_retry_;
    count_lost(pool_);
    return false;
  }
  if (time_ != Ticks{}) store_release(next->opened, time_);
  if (chunk_ != nullptr) pool_.retire(*chunk_, event_count_, next->opened);
  chunk_ = next;
  room_ = kChunkPayload;
  event_count_ = 0;
  ++position_;
  switch_to(thread_);
  return true;
}

void count_lost(ChunkPool& pool, uint64_t events) {
  std::atomic_ref(pool.header().lost_events).fetch_add(events, std::memory_order_relaxed);
}

}  // namespace torchprof
