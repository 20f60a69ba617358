// Hands out the chunks of a recording. This is the slow path: it takes a lock and may grow the file. Once
// the file cannot grow, the oldest finished event chunk that is not pinned is reused. The flight recorder's
// expired chunks are reused even before that.
#pragma once

#include <deque>
#include <mutex>

#include "collector/recording/disk_budget.h"
#include "collector/recording/format.h"
#include "collector/recording/mapped_file.h"

namespace torchprof {

struct RecordingRoom {
  uint64_t max_bytes = 0;
  DiskBudget budget;
  DiskUse first_use = DiskUse::kNewProcess;
};

class ChunkPool {
 public:
  // Returns 0, an errno or kRunCapReached.
  int create(const std::string& path, const RecordingRoom& room);

  // Null if there is no room. The chunk's payload may hold old bytes.
  ChunkHeader* acquire(ChunkKind kind, uint32_t writer = 0, uint32_t position = 0);
  // The writer has finished with this chunk of events, or of the timeline.
  void retire(ChunkHeader& chunk, uint32_t event_count, Ticks closed);
  // Keeps the newest anchor close to the newest event, whenever the process may die.
  void refresh_anchor();

  // The retention is read whenever a chunk is needed, and may change at any time.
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
