#include "collector/recording/chunk_pool.h"

#include <algorithm>
#include <cstring>

#include "collector/base/text.h"

namespace torchprof {

int ChunkPool::create(const std::string& path, const DiskQuota& quota) {
  budget_ = quota.budget;
  if (const int refusal = budget_.take(std::string(folder_of(path)), quota.first_bytes, quota.first_use))
    return refusal;
  const int error = file_.create(path, quota.first_bytes, quota.max_bytes);
  if (error != 0) budget_.give_back(quota.first_bytes);
  if (error == 0) retain_as(header().retention);
  return error;
}

ChunkHeader* ChunkPool::acquire(ChunkKind kind, uint32_t writer, uint32_t position) {
  const std::lock_guard lock(mutex_);
  ChunkHeader* chunk = reuse_expired();
  if (chunk == nullptr) chunk = grow();
  if (chunk == nullptr) chunk = evict();
  if (chunk == nullptr) return nullptr;
  store_release(chunk->serial, uint64_t{0});
  std::atomic_thread_fence(std::memory_order_release);
  if (kind == ChunkKind::kOpenSpans) std::memset(payload_of(*chunk), 0, kChunkPayload);
  *chunk = {.kind = kind, .writer = writer, .position = position, .opened = store_anchor()};
  store_release(chunk->serial, ++serial_);
  return chunk;
}

void ChunkPool::retire(ChunkHeader& chunk, uint32_t event_count, Ticks closed) {
  const std::lock_guard lock(mutex_);
  chunk.event_count = event_count;
  store_release(chunk.closed, closed);
  if (chunk.kind == ChunkKind::kTimeline) {
    retired_timeline_.push_back(&chunk);
  } else {
    retired_.push_back({&chunk, {chunk.opened, chunk.closed}, event_count});
    retired_events_ += event_count;
  }
  MappedFile::page_out(&chunk, kChunkBytes);
}

void ChunkPool::refresh_anchor() {
  const std::lock_guard lock(mutex_);
  store_anchor();
}

int ChunkPool::grow_file(size_t bytes) {
  if (const int refusal = budget_.take(file_.path(), bytes, DiskUse::kGrowth)) return refusal;
  const int error = file_.grow(bytes);
  if (error != 0) budget_.give_back(bytes);
  return error;
}

ChunkHeader* ChunkPool::grow() {
  const size_t offset = (header().chunk_count + size_t{1}) * kChunkBytes;
  if (offset == file_.size()) {
    if (header().disk_error != 0 || header().chunk_count == capacity()) return nullptr;
    // Growing by four chunks costs a third less kernel time per chunk. More would only lengthen the pause.
    if (const int error = grow_file(4 * kChunkBytes) == 0 ? 0 : grow_file(kChunkBytes)) {
      // Reaching MAX_RUN_MB is not final, because deleting a helper's recording may free space later.
      error == kRunCapReached ? store_release(header().run_cap_reached, 1U)
                              : store_release(header().disk_error, error);
      return nullptr;
    }
  }
  store_release(header().chunk_count, header().chunk_count + 1);
  return reinterpret_cast<ChunkHeader*>(file_.data() + offset);
}

ChunkHeader* ChunkPool::reuse_expired() {
  const Ticks expired_before = load_acquire(retention_.load()->expired_before);
  const uint64_t max_chunks = load_acquire(retention_.load()->max_chunks);
  if (expired_before == Ticks{} && max_chunks == 0) return nullptr;
  const auto victim = oldest_unpinned();
  const bool too_many = max_chunks != 0 && retired_.size() > max_chunks;
  return victim != retired_.end() && (victim->time.end < expired_before || too_many) ? take(victim) : nullptr;
}

ChunkHeader* ChunkPool::evict() {
  // Timeline chunks (step times) are evicted only when they fill half the file. The first one is always kept.
  if (retired_timeline_.size() > std::max(header().chunk_count / 2, 1U)) {
    ChunkHeader* chunk = retired_timeline_[1];
    retired_timeline_.erase(retired_timeline_.begin() + 1);
    store_release(header().evicted_timeline_chunks, header().evicted_timeline_chunks + 1);
    return chunk;
  }
  if (retired_.empty()) return nullptr;
  auto victim = oldest_unpinned();
  if (victim == retired_.end()) victim = retired_.begin() + static_cast<ptrdiff_t>(retired_.size() / 2);
  store_release(header().evicted_events, header().evicted_events + victim->event_count);
  return take(victim);
}

std::deque<ChunkPool::Retired>::iterator ChunkPool::oldest_unpinned() {
  const Retention& retention = *retention_;
  // The first window may last the whole run, so it can pin at most a quarter of the chunks, from its start.
  size_t first_window_share = (retired_.size() + 3) / 4;
  return std::ranges::find_if(retired_, [&](const Retired& chunk) {
    const auto overlaps = [&](const TickInterval& pinned) {
      return chunk.time.begin <= load_acquire(pinned.end) && chunk.time.end >= load_acquire(pinned.begin);
    };
    if (first_window_share > 0 && overlaps(retention.first_window)) {
      --first_window_share;
      return false;
    }
    return !overlaps(retention.manual_window) && std::ranges::none_of(retention.slowest_steps, overlaps);
  });
}

ChunkHeader* ChunkPool::take(const std::deque<Retired>::iterator& victim) {
  ChunkHeader* chunk = victim->chunk;
  retired_.erase(victim);
  return chunk;
}

Ticks ChunkPool::store_anchor() {
  const uint32_t next = 1 - header().latest_anchor;
  header().later_anchors[next] = take_anchor(header().clock);
  store_release(header().latest_anchor, next);
  return header().later_anchors[next].ticks;
}

}  // namespace torchprof
