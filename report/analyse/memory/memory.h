// Tensor memory over time, and who held it. Each process is described apart, since their peaks need not have
// come together.
#pragma once

#include "report/analyse/host/steps.h"
#include "report/attribute/attribution.h"

namespace torchprof {

// Where in the program an allocation was made. What is unknown is empty.
struct MemorySource {
  std::string file;
  int line = 0;
  bool at_definition = false;
  std::string function;
  std::optional<std::string> module;  // the model's name, then the path in it
  std::string operator_name;          // the outermost
  bool backward = false;
};

struct MemoryHolder : MemorySource {
  int64_t bytes = 0;
  int64_t blocks = 0;
};

struct LargestHolders {
  std::vector<MemoryHolder> rows;  // largest first
  int64_t rest = 0;                // bytes in the smaller ones
};

// Each list of holders adds up, with `unattributed`, to `allocated`.
struct MemoryInstant {
  Nanos time{};  // since the rank's first operator
  int64_t allocated = 0;
  std::optional<int64_t> reserved;
  bool recorded = false;  // it lies in a window
  std::optional<int64_t> step;
  std::vector<std::string> ranges;  // outermost first
  MemorySource source;
  LargestHolders holders;
  LargestHolders lines;  // the same, added up by line, or by operator where there is no line
  int64_t unattributed = 0;
};

struct MemoryFailure : MemoryInstant {
  int64_t requested = 0;
};

// The highest levels in equal slices of time, so that no peak is lost.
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
  bool whole_run = false;  // if not, only the windows are known
  MemoryInstant peak;
  std::optional<int64_t> most_reserved;
  std::optional<int64_t> recorded_peak;
  std::vector<MemoryFailure> failures;
  uint64_t failure_count = 0;
  // The rest is for the main process only.
  std::optional<MemorySeries> series;
  std::vector<StepMemory> steps;
  std::optional<int64_t> highest_step;
  std::optional<MemorySeries> step_series;  // of that one
  std::vector<OperatorMemory> operators;
  OperatorMemory smaller_operators;
};

struct MemoryFigures {
  std::vector<DeviceMemoryFigures> main;     // accelerators first
  std::vector<DeviceMemoryFigures> helpers;  // those that ran out, then the largest
};

MemoryFigures describe_memory(const Profile& profile, const Attribution& attribution);

}  // namespace torchprof
