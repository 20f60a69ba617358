// The tensor memory part of the profile, kept per process and per device.
#pragma once

#include <map>
#include <optional>

#include "report/model/device.h"
#include "report/model/intervals.h"
#include "report/model/stacks.h"

namespace torchprof {

// The time, thread and stack of an allocation or free, and the device's totals after it.
struct MemoryMoment {
  Nanos time{};
  int64_t tid = 0;
  int64_t allocated = 0;
  int64_t reserved = 0;  // 0 if unknown, or if the allocator keeps no cache
  StackIndex stack{};
};

struct MemoryEvent : MemoryMoment {
  uint64_t address = 0;  // 0 if unknown
  int64_t bytes = 0;     // negative for a free
};

// Live blocks that one stack allocated.
struct Holding {
  StackIndex stack{};
  int64_t bytes = 0;
  int64_t blocks = 0;
};

// Live memory by allocating stack. `holdings` may add up to less than `allocated`.
struct MemoryCensus : MemoryMoment {
  std::vector<Holding> holdings;
};

struct OutOfMemory : MemoryCensus {
  int64_t requested = 0;
};

// Memory use during one time slice that had at least one allocation or free.
struct MemoryLevel {
  Nanos start{};
  int64_t max_allocated = 0;
  int64_t last_allocated = 0;
  int64_t max_reserved = 0;
  int64_t last_reserved = 0;
};

// The lists are sorted by time.
struct DeviceMemory {
  std::vector<MemoryEvent> events;  // in the process's windows
  std::vector<OutOfMemory> failures;
  uint64_t failure_count = 0;  // includes failures that are not kept in `failures`
  // These fields cover the whole run. Imported traces do not have them.
  std::optional<MemoryCensus> peak;
  int64_t max_reserved = 0;
  std::vector<MemoryLevel> levels;
};

using MemoryActivity = std::map<Device, DeviceMemory>;

}  // namespace torchprof
