// Writes this process's recording. Once created, a writer is never destroyed or unmapped, because PyTorch may
// still run our callbacks after the last exit handler.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "collector/recording/journal.h"
#include "collector/recording/name_table.h"
#include "collector/recording/stack_table.h"
#include "collector/recording/thread_buffer.h"

namespace torchprof {

// These two also serve for a sample file. See RecordingWriter::create() and seal().
int create_recording_file(ChunkPool& pool, const std::string& folder, std::string_view suffix,
                          const DiskQuota& quota, ClockKind clock, const Anchor& origin);
void seal_recording_file(ChunkPool& pool, int exit_status);

class RecordingWriter {
 public:
  explicit RecordingWriter(Markers markers = {}) : names_(journal_, pool_, std::move(markers)) {}

  // `origin` must have been taken before any event. Returns 0, an errno or kRunCapReached.
  int create(const std::string& folder, const DiskQuota& quota, ClockKind clock, const Anchor& origin);

  // Returns a buffer for the calling thread, or null if there is no room.
  ThreadBuffer* enter_thread(uint32_t autograd_thread);
  void leave_thread(ThreadBuffer& buffer);

  // Allocates a block of slots for open spans. Returns an empty block if there is no room.
  std::span<SpanStart> take_slots();
  bool has_open_operator_except_on(ThreadId thread);

  void set_rank(RankSource source, int rank, int world_size);
  // Records that the process exited normally. Other threads may still append events afterwards.
  void seal(int exit_status);

  [[nodiscard]] FileHeader& header() const { return pool_.header(); }
  ChunkPool& pool() { return pool_; }
  Journal& journal() { return journal_; }
  Journal& timeline() { return timeline_; }
  // Returns the id of a record that journal() returned, which is 0 for null.
  template <typename Id>
  [[nodiscard]] Id id_of(const RecordHead* record) const {
    return static_cast<Id>(record == nullptr ? 0 : record - reinterpret_cast<const RecordHead*>(&header()));
  }
  std::string folder() { return std::string(folder_of(pool_.file().path())); }
  NameTable& names() { return names_; }
  StackTable& stacks() { return stacks_; }

 private:
  ChunkPool pool_;
  Journal journal_{pool_, ChunkKind::kJournal};
  Journal timeline_{pool_, ChunkKind::kTimeline};
  std::mutex mutex_;
  std::vector<std::unique_ptr<ThreadBuffer>> buffers_;
  std::vector<ThreadBuffer*> idle_buffers_;
  std::vector<std::span<SpanStart>> slot_blocks_;
  ChunkHeader* slot_chunk_ = nullptr;
  uint32_t thread_count_ = 0;
  NameTable names_;
  StackTable stacks_{journal_, pool_};
};

}  // namespace torchprof
