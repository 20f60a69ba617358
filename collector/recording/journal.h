// A chain of chunks that any thread may append to, under a lock. A recording has two: the journal, which is
// never evicted and holds names, threads, settings and notices; and the timeline of steps and windows.
#pragma once

#include <mutex>
#include <span>

#include "collector/recording/chunk_pool.h"

namespace torchprof {

class Journal {
 public:
  Journal(ChunkPool& pool, ChunkKind kind) : pool_(pool), kind_(kind) {}

  // Both functions return a pointer to the record in the mapped file, or null if there is no room.
  const RecordHead* append_text(Tag tag, std::string_view text, uint8_t flags = 0);
  template <typename Record>
  const RecordHead* append(const Record& record, std::span<const std::byte> tail = {}) {
    return append(record.head, std::as_bytes(std::span(&record, 1)).subspan(sizeof(RecordHead)), tail);
  }

 private:
  const RecordHead* append(RecordHead head, std::span<const std::byte> body, std::span<const std::byte> tail);

  ChunkPool& pool_;
  ChunkKind kind_;
  std::mutex mutex_;
  ChunkHeader* chunk_ = nullptr;
  size_t used_ = 0;
  uint32_t chunk_count_ = 0;
};

}  // namespace torchprof
