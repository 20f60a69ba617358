// The account of a rank's wall time: the run's parts, the loop's causes, and the lines outside operators.
#pragma once

#include "report/analyse/samples/run_phases.h"
#include "report/analyse/samples/sampled_lines.h"

namespace torchprof {

// A named share of one part of the run, such as "import torch" in the start-up.
struct RunDetail {
  RunPart part{};
  std::string name;
  Nanos time{};
};

struct RunAccount {
  Nanos total{};
  std::array<Nanos, kRunPartNames.size()> parts{};  // indexed by RunPart
  std::vector<RunDetail> details;
};

enum class ThreadKind : uint8_t { kLoop, kThread, kWorker };

struct HostLine : SampledLine {
  ThreadKind thread{};  // where most of the time was
  Nanos in_loop{};
  std::optional<Frame>
      previous;  // for a gap between two operators, the line of the first. `line` is the second's.
};

// A line that takes the loop's time outside operators, and when it did so for long enough to be placed.
struct LoopLine : SampledLine {
  bool is_collection = false;  // the garbage collections, whichever lines they interrupted
  IntervalSet pauses;          // neighbouring pauses merge if no sample fell between them
  int64_t paused_steps = 0;    // the steps that overlap those pauses for long enough
};

struct CollectionTotals {
  uint32_t generation = 0;
  int64_t count = 0;
  Nanos time{};
  Nanos longest{};
};

// Means over the loop, of the main process.
struct CpuFigures {
  uint32_t cores = 0;
  std::optional<double> quota;  // in cores
  uint32_t threads = 0;         // the most at any time
  double busy_threads = 0;
  double own_rivals = 0;
  double other_rivals = 0;
  Nanos measured{};  // the time that the next three were summed over
  Nanos used{};
  Nanos waited{};
  Nanos throttled{};

  [[nodiscard]] double usable_cores() const { return std::min<double>(cores, quota.value_or(cores)); }
};

struct Account {
  std::optional<RunAccount> run;
  int64_t samples = 0;
  int64_t dropped_samples = 0;
  Nanos loop_time{};  // see RunPhases::loop()
  int64_t loop_steps = 0;
  std::array<Nanos, kCauseNames.size()> causes{};  // of the loop's thread in that time; indexed by Cause
  std::vector<LoopLine> loop_lines;                // only the few longest
  std::vector<HostLine> host_lines;                // longest first
  std::vector<CollectionTotals> collections;       // of the main process
  std::optional<CpuFigures> cpu;

  [[nodiscard]] Nanos time_of(Cause cause) const { return causes.at(static_cast<size_t>(cause)); }
  [[nodiscard]] Nanos sampled_time() const { return sum_of(causes, std::identity()); }
};

Account make_account(const Profile& profile, const Attribution& attribution, const RunPhases& phases);

// Each of these is defined in the .cpp file of its subject.
RunAccount account_for_run(const Profile& profile, const RunPhases& phases);
// Covers `time`, or else the whole run. A C++ program has no samples, and gets the gaps between the operators
// in its windows instead.
std::vector<HostLine> find_host_lines(const Profile& profile, const Attribution& attribution,
                                      const RunPhases& phases,
                                      const std::optional<IntervalSet>& time = std::nullopt);
std::optional<CpuFigures> describe_cpu(const SampledProcess& process, const IntervalSet& time);

}  // namespace torchprof
