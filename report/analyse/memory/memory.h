// Tensor memory over time, and the code that held it. Each process is described separately, because the peaks
// of different processes need not coincide.
#pragma once

#include "report/analyse/host/steps.h"
#include "report/attribute/attribution.h"

namespace torchprof {

// The place in the program that made an allocation. Unknown fields are empty.
struct MemorySource : Frame {
  std::optional<std::string> module;  // the model's name, followed by the module's path
  std::string operator_name;          // the outermost operator
  bool backward = false;
};

struct MemoryHolder : MemorySource {
  int64_t bytes = 0;
  int64_t blocks = 0;
};

struct LargestHolders {
  std::vector<MemoryHolder> rows;  // largest first
  int64_t rest = 0;                // the bytes of the holders that are not listed
};

// A device's memory at one instant. `holders` and `lines` each add up, with `unattributed`, to `allocated`.
struct MemoryInstant {
  Nanos time{};  // since the rank's first operator
  int64_t allocated = 0;
  std::optional<int64_t> reserved;
  bool recorded = false;  // the instant is inside a recording window
  std::optional<int64_t> step;
  std::vector<std::string> ranges;  // outermost first
  MemorySource source;
  LargestHolders holders;
  LargestHolders lines;  // the holders grouped by line, or by operator where there is no line
  int64_t unattributed = 0;
};

struct MemoryFailure : MemoryInstant {
  int64_t requested = 0;
};

// Memory over time, as the maximum in each of a number of equal time slices, so that no peak is lost.
struct MemorySeries {
  Interval time;  // since the rank's first operator
  std::vector<std::optional<int64_t>> allocated;
  std::vector<std::optional<int64_t>> reserved;  // empty if the allocator keeps no cache
};

struct StepMemory {
  int64_t index = 0;
  int64_t at_end = 0;
  int64_t peak = 0;
};

struct OperatorMemory {
  std::string name;  // empty for what happened outside any operator
  int64_t allocations = 0;
  int64_t allocated = 0;
  int64_t freed = 0;
};

struct DeviceMemoryFigures {
  int64_t pid = 0;
  Device device;
  bool whole_run = false;  // if false, the figures cover only the recording windows
  MemoryInstant peak;
  std::optional<int64_t> max_reserved;
  std::optional<int64_t> recorded_peak;
  std::vector<MemoryFailure> failures;
  uint64_t failure_count = 0;
  // The fields below are filled in only for the main process.
  std::optional<MemorySeries> series;
  std::vector<StepMemory> steps;
  std::optional<int64_t> highest_step;
  std::optional<MemorySeries> step_series;  // covers `highest_step`
  std::vector<OperatorMemory> operators;
  OperatorMemory smaller_operators;
};

struct MemoryFigures {
  std::vector<DeviceMemoryFigures> main;     // accelerators first
  std::vector<DeviceMemoryFigures> helpers;  // other processes: out of memory first, then by peak
};

MemoryFigures describe_memory(const Profile& profile, const Attribution& attribution);

}  // namespace torchprof
