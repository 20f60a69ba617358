// The recording's records about tensor memory. Events are kept only in windows. The journal's records cover
// the whole run, and unlike any others they are changed where they lie, so they are current whenever the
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

// PyTorch's device type in the low byte, and its index in the next. It is head.value in all of these records.
enum class MemoryDeviceId : uint32_t { kCpu = 0xff00 };

// What the process was doing, and how much the device's tensors took afterwards.
struct MemoryState {
  Ticks time;  // 0 if it was before the first operator
  ThreadId thread;
  StackId stack;
  int64_t allocated;
  int64_t reserved;  // by a caching allocator, or 0
};

struct MemoryEventRecord {
  RecordHead head;
  MemoryState state;
  uint64_t address;
  int64_t bytes;  // negative for a free
};

struct MemorySlice {
  int64_t most_allocated;  // negative if nothing happened in it
  int64_t last_allocated;
  int64_t most_reserved;
  int64_t last_reserved;
};

struct MemoryDeviceRecord {
  RecordHead head;
  MemoryState peak;
  uint64_t peak_number;  // rises whenever `peak` is replaced
  int64_t most_reserved;
  uint64_t failures;
  // The run so far, in slices of 2^slice_shift ticks. When they run out, neighbours are merged.
  Ticks first_slice;
  uint64_t slice_shift;
  std::array<MemorySlice, 512> slices;
};

struct BlockTotal {
  int64_t bytes;
  int64_t blocks;
};

// The live blocks that one stack allocated. Its first change after a peak saves what it held then, so a new
// peak costs the same however many sites there are.
struct MemorySiteRecord {
  RecordHead head;
  StackId stack;
  uint32_t reserved;
  BlockTotal live;
  BlockTotal saved;
  uint64_t saved_for;  // a peak's number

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
