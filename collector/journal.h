// The part of a recording that is never evicted: names, threads, settings and notices. Any thread may append.
#pragma once

#include <mutex>
#include <span>

#include "collector/chunk_pool.h"

namespace torchprof {

class Journal {
 public:
  explicit Journal(ChunkPool& pool) : pool_(pool) {}

  // These return the record as it lies in the file, or null if there is no room.
  const RecordHead* append_text(Tag tag, std::string_view text, uint8_t flags = 0);
  template <typename Record>
  const RecordHead* append(const Record& record) {
    return append(record.head, std::as_bytes(std::span(&record, 1)).subspan(sizeof(RecordHead)));
  }

 private:
  const RecordHead* append(const RecordHead& head, std::span<const std::byte> body);

  ChunkPool& pool_;
  std::mutex mutex_;
  ChunkHeader* chunk_ = nullptr;
  size_t used_ = 0;
  uint32_t chunk_count_ = 0;
};

}  // namespace torchprof
