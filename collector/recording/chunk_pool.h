// Allocates the chunks of a recording. This is the slow path: it takes a lock and may grow the file. When the
// file cannot grow, the oldest finished event chunk that Retention does not pin is evicted and reused. Under
// the flight recorder (the `last=` schedule), expired chunks are reused before the file grows.
#pragma once

#include <deque>
#include <mutex>

#include "collector/recording/disk_budget.h"
#include "collector/recording/format.h"
#include "collector/recording/mapped_file.h"

namespace torchprof {

struct DiskQuota {
  uint64_t max_bytes = 0;
  DiskBudget budget;
  DiskUse first_use = DiskUse::kNewProcess;
  // By default the header plus one chunk of each kind: a smaller recording could not produce a report.
  size_t first_bytes = 5 * kChunkBytes;
};

class ChunkPool {
 public:
  // Returns 0, an errno or kRunCapReached.
  int create(const std::string& path, const DiskQuota& quota);

  // Returns null if there is no room. The chunk's payload is not cleared, except for kOpenSpans.
  ChunkHeader* acquire(ChunkKind kind, uint32_t writer = 0, uint32_t position = 0);
  // Marks an event or timeline chunk as finished, which makes it eligible for reuse.
  void retire(ChunkHeader& chunk, uint32_t event_count, Ticks closed);
  // Stores a new clock anchor, so that recent events get accurate times even if the process dies.
  void refresh_anchor();

  // The pool keeps the reference and reads it on each allocation, so `retention` may change at any time.
  void retain_as(const Retention& retention) { retention_ = &retention; }

  [[nodiscard]] uint64_t retired_events() const { return retired_events_; }
  [[nodiscard]] FileHeader& header() const { return *reinterpret_cast<FileHeader*>(file_.data()); }
  [[nodiscard]] size_t capacity() const { return file_.max_size() / kChunkBytes - 1; }
  [[nodiscard]] const DiskBudget& budget() const { return budget_; }
  MappedFile& file() { return file_; }

 private:
  struct Retired {
    ChunkHeader* chunk;
    TickInterval time;
    uint32_t event_count;
  };

  int grow_file(size_t bytes);
  ChunkHeader* grow();
  ChunkHeader* reuse_expired();
  ChunkHeader* evict();
  std::deque<Retired>::iterator oldest_unpinned();
  ChunkHeader* take(const std::deque<Retired>::iterator& victim);
  Ticks store_anchor();

  MappedFile file_;
  DiskBudget budget_;
  std::mutex mutex_;
  std::deque<Retired> retired_;  // oldest first
  std::deque<ChunkHeader*> retired_timeline_;
  std::atomic<const Retention*> retention_ = nullptr;
  std::atomic<uint64_t> retired_events_ = 0;
  uint64_t serial_ = 0;
};

inline std::byte* payload_of(ChunkHeader& chunk) { return reinterpret_cast<std::byte*>(&chunk + 1); }

}  // namespace torchprof
