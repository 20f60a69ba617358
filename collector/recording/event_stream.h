// A chain of event chunks that one thread at a time appends to. Appending takes no lock, allocates nothing
// and makes no system call, except to get the next chunk. With no room left, the event is counted as lost.
#pragma once

#include <cstring>

#include "collector/recording/chunk_pool.h"

namespace torchprof {

class EventStream {
 public:
  EventStream(ChunkPool& pool, uint32_t writer) : pool_(pool), writer_(writer) {}

  template <typename Record>
  void append(const Record& record) {
    if (sizeof record > room_ && !next_chunk()) [[unlikely]] {
      return;
    }
    put(record);
    ++event_count_;
  }

  // Appends a variable-length record: `record`, then `tail`, padded to `record.head.words`.
  template <typename Record>
  void append(const Record& record, std::string_view tail) {
    const size_t bytes = record.head.words * size_t{8};
    if (bytes > room_ && !next_chunk()) return;
    std::memset(cursor(), 0, bytes);
    std::memcpy(cursor() + sizeof record, tail.data(), tail.size());
    put(record, bytes);
  }

  [[nodiscard]] uint32_t chunks_used() const { return position_; }

  // For GPU events, which are stored late: timestamps new chunks with this event time instead of the clock.
  void set_time(Ticks time) { time_ = std::max(time_, time); }

  // Attributes the short spans that follow, which have no thread field, to `thread`.
  void switch_to(ThreadId thread);

 private:
  template <typename Record>
  void put(const Record& record, size_t bytes = sizeof(Record)) {
    std::memcpy(cursor(), &record, sizeof record);
    room_ -= bytes;
    store_release(chunk_->used, static_cast<uint32_t>(kChunkPayload - room_));
  }
  [[nodiscard]] std::byte* cursor() const { return payload_of(*chunk_) + kChunkPayload - room_; }
  bool next_chunk();

  ChunkHeader* chunk_ = nullptr;
  size_t room_ = 0;
  uint32_t event_count_ = 0;
  ChunkPool& pool_;
  uint32_t writer_;
  uint32_t position_ = 0;
  uint32_t losses_before_retry_ = 0;
  ThreadId thread_{};
  Ticks time_{};
};

void count_lost(ChunkPool& pool, uint64_t events = 1);

}  // namespace torchprof
