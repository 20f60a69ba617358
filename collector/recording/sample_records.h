// The records of a sample file. A process's sampler writes that file beside the process's recording, so the
// two never share a lock. It has a recording's header, and only journal chunks, which also hold the names and
// frames of its stacks. The sampler updates its latest records in place, so a kill loses almost nothing.
#pragma once

#include "collector/recording/format.h"

namespace torchprof {

constexpr std::string_view kSampleSuffix = ".tpsam";

enum class ThreadState : uint8_t { kRunning, kBlocked, kWaitingForGil, kWaitingForCore };

// The flags of a SampleRecord. The two low bits are a ThreadState.
constexpr uint8_t kThreadStateMask = 3;
constexpr uint8_t kHoldsGil = 4;
constexpr uint8_t kInOperator = 8;
constexpr uint8_t kCollecting = 16;
constexpr uint8_t kAnomalyMode = 32;
// The record's ticks are spread over the part of its interval that its thread's other records leave free.
constexpr uint8_t kBackground = 64;

// Within `time`, a thread spent `ticks` in one state on one stack. head.value is the StackId, which is kNone
// for reads that were torn. With Tag::kCollection, the time went to garbage collections of the generation
// head.value. With Tag::kThreadNow, the record is the thread's latest sample, and is reused once `tid` is 0.
struct SampleRecord {
  RecordHead head;
  int32_t tid;
  uint32_t count;  // of samples or collections
  TickInterval time;
  int64_t ticks;
};

// The cores that a process could use, and its use of them during `time`. A count is 0 if it is unknown.
struct CpuRecord {
  RecordHead head;
  TickInterval time;
  uint32_t cores;             // in the main thread's affinity mask
  uint32_t quota_millicores;  // the tightest quota of its cgroup and the cgroups above
  uint32_t threads;           // including those that run no Python, but not the sampler
  uint32_t busy_threads;      // those that ran, or wanted to run, for a fair part of the time
  // Other processes that wanted one of those cores. They are counted only if this process had to wait.
  uint32_t own_rivals;  // processes of the same job
  uint32_t other_rivals;
  Nanos used;    // summed over threads
  Nanos waited;  // for a core, summed over threads
  Nanos throttled;
};

}  // namespace torchprof
