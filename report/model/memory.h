// Tensor memory's part of the model. Each process has its own, and each device in it.
#pragma once

#include <map>
#include <optional>

#include "report/model/device.h"
#include "report/model/intervals.h"
#include "report/model/stacks.h"

namespace torchprof {

// An instant, who was allocating or freeing, and the device's totals afterwards.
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

// The holdings may account for only a part of what is allocated.
struct MemoryCensus : MemoryMoment {
  std::vector<Holding> holdings;
};

struct OutOfMemory : MemoryCensus {
  int64_t requested = 0;
};

// A stretch of the run in which something was allocated or freed.
struct MemoryLevel {
  Nanos start{};
  int64_t most_allocated = 0;
  int64_t last_allocated = 0;
  int64_t most_reserved = 0;
  int64_t last_reserved = 0;
};

// Lists are in order of time.
struct DeviceMemory {
  std::vector<MemoryEvent> events;  // in the process's windows
  std::vector<OutOfMemory> failures;
  uint64_t failure_count = 0;  // with those that were not kept
  // Of the whole run. A trace does not have these.
  std::optional<MemoryCensus> peak;
  int64_t most_reserved = 0;
  std::vector<MemoryLevel> levels;
};

using MemoryActivity = std::map<Device, DeviceMemory>;

}  // namespace torchprof
