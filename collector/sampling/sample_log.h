// Writes a process's sample file, in bounded space and without ever discarding time. At first, each sample
// keeps its own time. As the file fills, samples are summed by stack over ever longer periods. A step that
// takes unusually long still gets sums of its own, so a stall keeps its line however late it comes.
// Only the sampler's thread uses this class.
#pragma once

#include <map>

#include "collector/recording/sample_records.h"
#include "collector/sampling/stack_tree.h"

namespace torchprof {

struct ThreadSample {
  int32_t tid = 0;
  StackNode stack{};
  uint8_t flags = 0;  // see sample_records.h
  TickInterval time{};
};

struct GarbageCollection {
  int32_t tid = 0;
  uint32_t generation = 0;
  TickInterval time{};
};

class SampleLog {
 public:
  explicit SampleLog(StackTree& stacks) : stacks_(stacks) {}

  // `origin` must have been taken before any sample. Returns 0, an errno or kRunCapReached.
  int create(const std::string& folder, const DiskQuota& quota, ClockKind clock, const Anchor& origin);

  // Call before each round of samples, with the end of the previous round.
  void advance(Ticks now, int64_t steps_begun, bool in_window, const ClockLine& clock);
  void add(const ThreadSample& sample);
  void add(const GarbageCollection& collection);
  void add(const CpuRecord& reading) { journal_.append(reading); }
  void thread_ended(int32_t tid);
  // Writes the sums that are still in memory.
  void flush() { end_segment(false); }

  ChunkPool& pool() { return pool_; }
  Journal& journal() { return journal_; }

 private:
  struct Key {
    Tag tag{};
    int32_t tid = 0;
    uint32_t value = 0;  // a StackNode or a generation
    uint8_t flags = 0;
    auto operator<=>(const Key&) const = default;
  };
  struct Sum {
    TickInterval time{};
    int64_t ticks = 0;
    uint32_t count = 0;
  };
  struct Thread {
    SampleRecord* now = nullptr;
    SampleRecord* latest = nullptr;  // the record that the next sample may extend
    Key key;
  };

  [[nodiscard]] int level() const;
  [[nodiscard]] bool keeps_times() const;
  StackId write_stack(StackNode stack) { return stacks_.write(stack, journal_, pool_.header()); }
  SampleRecord* append(const Key& key, const Sum& sum);
  void add_to_background(Key key, const Sum& sum);
  void update_current_line(Thread& thread, const ThreadSample& sample);
  void end_segment(bool is_stall);

  StackTree& stacks_;
  ChunkPool pool_;
  Journal journal_{pool_, ChunkKind::kJournal};
  std::map<int32_t, Thread> threads_;
  std::vector<SampleRecord*> unused_now_;

  bool in_window_ = false;
  int64_t millisecond_ = 0;  // in ticks
  // A segment is a step, or a part of a long step. Its sums wait in memory until its length is known.
  std::map<Key, Sum> segment_;
  Ticks segment_begin_{};
  Ticks step_begin_{};
  int64_t steps_begun_ = 0;
  int64_t usual_step_ = 0;  // a moving average, in ticks
  size_t stall_bytes_ = 0;
  std::map<Key, SampleRecord*> background_;
  Ticks background_begin_{};
};

}  // namespace torchprof
