#include "collector/chunk_pool.h"

#include <cstring>

namespace torchprof {

int ChunkPool::create(const std::string& path, size_t max_bytes) {
  // With less than a chunk of each kind there would be nothing to show.
  constexpr size_t kFirstBytes = 4 * kChunkBytes;
  return file_.create(path, kFirstBytes, max_bytes);
}

ChunkHeader* ChunkPool::acquire(ChunkKind kind, uint32_t writer, uint32_t position) {
  const std::lock_guard lock(mutex_);
  ChunkHeader* chunk = grow();
  if (chunk == nullptr) chunk = evict();
  if (chunk == nullptr) return nullptr;
  publish(chunk->serial, uint64_t{0});
  std::atomic_thread_fence(std::memory_order_release);
  if (kind == ChunkKind::kOpenSpans) std::memset(payload_of(*chunk), 0, kChunkPayload);
  *chunk = {.kind = kind, .writer = writer, .position = position, .opened = store_anchor()};
  publish(chunk->serial, ++serial_);
  return chunk;
}

void ChunkPool::retire(ChunkHeader& chunk, uint32_t event_count) {
  const std::lock_guard lock(mutex_);
  chunk.event_count = event_count;
  publish(chunk.closed, read_ticks(header().clock));
  MappedFile::page_out(&chunk, kChunkBytes);
  retired_.push_back({&chunk, event_count});
}

void ChunkPool::refresh_anchor() {
  const std::lock_guard lock(mutex_);
  store_anchor();
}

ChunkHeader* ChunkPool::grow() {
  const size_t offset = (header().chunk_count + size_t{1}) * kChunkBytes;
  if (offset == file_.size()) {
    if (header().disk_error != 0 || header().chunk_count == capacity()) return nullptr;
    if (const int error = file_.grow(kChunkBytes)) {
      publish(header().disk_error, error);
      return nullptr;
    }
  }
  publish(header().chunk_count, header().chunk_count + 1);
  return reinterpret_cast<ChunkHeader*>(file_.data() + offset);
}

ChunkHeader* ChunkPool::evict() {
  if (retired_.empty()) return nullptr;
  // The first quarter is pinned, so that the start of the run stays.
  const auto victim = retired_.begin() + static_cast<ptrdiff_t>(retired_.size() / 4);
  ChunkHeader* chunk = victim->chunk;
  publish(header().evicted_events, header().evicted_events + victim->event_count);
  retired_.erase(victim);
  return chunk;
}

Ticks ChunkPool::store_anchor() {
  const uint32_t next = 1 - header().latest_anchor;
  header().later_anchors[next] = take_anchor(header().clock);
  publish(header().latest_anchor, next);
  return header().later_anchors[next].ticks;
}

}  // namespace torchprof
