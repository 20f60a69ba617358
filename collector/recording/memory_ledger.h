// Tracks every live tensor allocation of one process, inside and outside windows, and keeps the recording's
// memory records up to date. Allocations made before the recording exists are counted without a stack.
#pragma once

#include <mutex>

#include "collector/base/flat_table.h"
#include "collector/recording/memory_records.h"
#include "collector/recording/recording_writer.h"

namespace torchprof {

// One allocator event, and the context of the thread that caused it.
struct MemoryReport {
  MemoryDeviceId device{};
  uint64_t address = 0;
  int64_t bytes = 0;                 // negative for a free, whose size is taken from its allocation
  std::optional<int64_t> allocated;  // the allocator's own total, if it keeps one
  int64_t reserved = 0;
  RecordingWriter* recording = nullptr;
  ThreadBuffer* buffer = nullptr;  // the calling thread's buffer
  StackId stack{};
  bool in_window = false;
};

class MemoryLedger {
 public:
  void allocated(const MemoryReport& report);
  // Ignores a block whose allocation was not seen, such as one allocated before a fork.
  void freed(const MemoryReport& report);
  void failed(const MemoryReport& report);

 private:
  struct Block {
    int64_t bytes;
    MemorySiteRecord* site;  // null if its stack is unknown
  };

  struct Device {
    MemoryDeviceRecord first_record{};
    MemoryDeviceRecord* record = &first_record;  // points into the recording once there is one
    bool append_tried = false;                   // whether appending `record` to the journal was attempted
    int64_t allocated = 0;
    FlatTable<Block> blocks;
    FlatTable<MemorySiteRecord*> sites;
    OutOfMemoryRecord* last_failure = nullptr;
    std::unique_ptr<Device> next;
  };

  Device* device_for(const MemoryReport& report);  // null if memory has run out
  MemorySiteRecord* site_for(Device& device, const MemoryReport& report);
  static void count(Device& device, const Block& block, int64_t sign);
  static MemoryState state_after(const Device& device, const MemoryReport& report);
  static void record_change(Device& device, const MemoryReport& report, int64_t bytes);

  std::mutex mutex_;
  std::unique_ptr<Device> devices_;
  size_t site_count_ = 0;
};

}  // namespace torchprof
