// The records about tensor memory. Allocation events are stored only inside windows. The journal records
// cover the whole run and, unlike all other records, are updated in place, so they are current even if the
// process dies. docs/guides/memory.md describes them.
#pragma once

#include <cstring>
#include <span>
#include <vector>

#include "collector/recording/format.h"

namespace torchprof {

constexpr Tag kMemoryEventTag{10};
constexpr Tag kMemoryDeviceTag{28};
constexpr Tag kMemorySiteTag{29};
constexpr Tag kOutOfMemoryTag{30};

// c10::DeviceType in the low byte, and the device index in the next. This is head.value in every record here.
enum class MemoryDeviceId : uint32_t { kCpu = 0xff00 };

// The context of an allocator event, and the device's totals after the event.
struct MemoryState {
  Ticks time;  // 0 if it was before the first operator
  ThreadId thread;
  StackId stack;
  int64_t allocated;
  int64_t reserved;  // bytes held by a caching allocator, or 0
};

struct MemoryEventRecord {
  RecordHead head;
  MemoryState state;
  uint64_t address;
  int64_t bytes;  // negative for a free
};

struct MemorySlice {
  int64_t max_allocated;  // negative if the time slice had no events
  int64_t last_allocated;
  int64_t max_reserved;
  int64_t last_reserved;
};

struct MemoryDeviceRecord {
  RecordHead head;
  MemoryState peak;
  uint64_t peak_number;  // incremented whenever `peak` is replaced
  int64_t max_reserved;
  uint64_t failures;
  // Usage over the run, in time slices of 2^slice_shift ticks. When the array is full, pairs are merged.
  Ticks first_slice;
  uint64_t slice_shift;
  std::array<MemorySlice, 512> slices;
};

struct BlockTotal {
  int64_t bytes;
  int64_t blocks;
};

// The live blocks that one stack allocated. The first change after a peak copies `live` into `saved`, so
// recording a new peak takes constant time however many sites there are.
struct MemorySiteRecord {
  RecordHead head;
  StackId stack;
  uint32_t reserved;
  BlockTotal live;
  BlockTotal saved;
  uint64_t saved_for;  // the peak_number that `saved` belongs to

  [[nodiscard]] BlockTotal at_peak(uint64_t number) const { return saved_for == number ? saved : live; }
};

struct OutOfMemoryRecord {
  struct Site {
    StackId stack;  // kNone in an unused entry
    uint32_t blocks;
    int64_t bytes;
  };
  RecordHead head;
  MemoryState state;
  int64_t requested;
  std::array<Site, 256> largest_sites;
};

struct RecordedMemory {
  std::vector<MemoryEventRecord> events;
  std::vector<MemoryDeviceRecord> devices;
  std::vector<MemorySiteRecord> sites;
  std::vector<OutOfMemoryRecord> failures;

  void add(const RecordHead& head, std::span<const std::byte> bytes) {
    const auto take = [&]<typename Record>(Tag tag, std::vector<Record>& records) {
      if (head.tag == tag && bytes.size() >= sizeof(Record))
        std::memcpy(&records.emplace_back(), bytes.data(), sizeof(Record));
    };
    take(kMemoryEventTag, events);
    take(kMemoryDeviceTag, devices);
    take(kMemorySiteTag, sites);
    take(kOutOfMemoryTag, failures);
  }
};

}  // namespace torchprof
