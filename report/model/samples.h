// What the sampler saw of one rank's processes, over the whole run. Within one thread, the samples that are
// not background samples are in time order.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "collector/recording/sample_records.h"
#include "report/model/intervals.h"
#include "report/model/stacks.h"

namespace torchprof {

// A thread spent `time` in one state on one stack, somewhere within the interval.
struct Sample : Interval {
  Nanos time{};
  StackIndex stack{};  // kNone if the stack could not be read
  ThreadState state{};
  bool holds_gil = false;
  bool in_operator = false;
  bool collecting = false;
  bool anomaly_mode = false;
  bool background = false;  // see kBackground

  // Whether the sample says when its time was spent, and is not a sum.
  [[nodiscard]] bool is_exact() const { return !background && time + time / 100 >= length(); }
};

struct SampledThread {
  int64_t tid = 0;
  std::vector<Sample> samples;
  IntervalSet foreground;  // the time of the samples that are not background samples

  // How much of the sample's time lies in `set`. A sum is taken to be spread evenly.
  [[nodiscard]] Nanos time_within(const IntervalSet& set, const Sample& sample) const;
};

// One garbage collection, or the sum of `count` short ones.
struct Collections : Interval {
  Nanos time{};
  int64_t tid = 0;
  uint32_t generation = 0;
  int64_t count = 0;
};

struct CpuReading : Interval {
  CpuRecord record{};
};

struct SampledProcess {
  int64_t pid = 0;
  bool is_main = false;
  bool has_own_steps = false;
  Interval life;  // the time that was sampled
  std::vector<SampledThread> threads;
  std::vector<Collections> collections;
  std::vector<CpuReading> cpu;

  [[nodiscard]] const SampledThread* thread(int64_t tid) const;
};

struct Samples {
  Stacks stacks;  // these have no modules, and are separate from the operators' stacks
  std::vector<SampledProcess> processes;
  int64_t taken = 0;
  int64_t dropped = 0;  // torn reads, which are among those taken

  [[nodiscard]] const SampledProcess* of(int64_t pid) const;
  [[nodiscard]] const SampledProcess* main() const;
};

}  // namespace torchprof
