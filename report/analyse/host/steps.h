// The duration of every step, and statistics of a typical step, which exclude start-up and warm-up.
#pragma once

#include "report/analyse/host/step_times.h"
#include "report/analyse/host/time_lists.h"

namespace torchprof {

// What the profiler had switched on during a step, from the least cost to the most.
enum class Overhead : uint8_t { kNone, kGpuTracing, kRecording };

struct StepRow {
  int64_t index = 0;
  StepTime time;
  std::optional<Nanos> length;  // of `time`
  std::optional<Nanos> host_length;
  std::optional<Nanos> gap_before;
  std::optional<Nanos> on_cpu;
  bool recorded = false;
  bool warmup = false;
  Overhead overhead{};
  uint32_t kind = 0;                             // an index into LoopFigures::kinds
  std::optional<std::vector<StepRange>> ranges;  // longest first
  std::shared_ptr<const Batch> batch;
};

struct WindowRow {
  std::optional<int64_t> first_step;  // of the steps that lie wholly inside the window
  std::optional<int64_t> last_step;
  Nanos length{};
};

// A group of steps that run the same work, such as the training steps or the validation steps.
struct StepKind {
  std::string name;
  int64_t steps = 0;  // recorded or not, excluding warm-up steps
  // The step times are of the steps after the warm-up that had at most this overhead.
  Overhead basis{};
  int64_t basis_steps = 0;
  std::optional<Nanos> mean;
  std::optional<Nanos> median;
  std::optional<Nanos> p90;
  std::optional<Nanos> p99;
  IntervalSet typical;  // the time of this kind's typical steps
  int64_t typical_steps = 0;
};

// Statistics of the program's loop. The per-step figures describe only the steps of kinds.front().
struct LoopFigures {
  std::string source;
  std::string marker;
  std::string explanation;  // a sentence that tells the user how steps were found
  int64_t steps = 0;
  int64_t warmup_steps = 0;
  int64_t recorded_steps = 0;
  std::optional<Nanos> startup;
  Nanos between_steps{};
  int64_t estimated_steps = 0;   // see StepTime
  std::optional<Nanos> longest;  // of all steps after the warm-up
  std::optional<int64_t> slowest_step;
  // Means over the headline steps whose CPU time is known.
  std::optional<Nanos> on_cpu;
  std::optional<Nanos> waiting;
  // How long after the host the GPU finishes the median headline step. Only CUDA events give this.
  std::optional<Nanos> gpu_lead;
  // The typical steps, which per-step means cover: the recorded steps, minus warm-up steps if any remain.
  IntervalSet typical;
  int64_t typical_steps = 0;
  Nanos in_operators{};  // summed over the typical steps, on each step's thread and its autograd threads
  Nanos outside_operators{};
  std::map<NameIndex, std::string> range_names;
  std::vector<StepKind> kinds;  // never empty; the kind that takes the most time is first
  // The steps that the timeline shows: the typical step of median length, and the slowest typical step.
  std::optional<Step> shown_step;
  std::optional<Step> slowest_recorded_step;

  [[nodiscard]] std::optional<Nanos> mean() const { return kinds.front().mean; }
  // Whether the mean step is taken over this step, among others.
  [[nodiscard]] bool is_headline(const StepRow& row) const {
    return row.length && row.kind == 0 && !row.warmup && row.overhead <= kinds.front().basis;
  }
  [[nodiscard]] std::optional<Nanos> per_step(Nanos total) const {
    return typical_steps > 0 ? std::optional(total / typical_steps) : std::nullopt;
  }
};

// Returns one row for each of the profile's steps.
std::vector<StepRow> list_steps(const Profile& profile, const Attribution& attribution,
                                const StepGroups& groups);
std::vector<WindowRow> list_windows(const Profile& profile);
std::optional<LoopFigures> describe_loop(const Profile& profile, const Attribution& attribution,
                                         const StepGroups& groups, const std::vector<StepRow>& rows);

// The total time of a step's DataLoader fetches, and their number. Zero if the step has no range totals.
StepRange fetches_in(const Names& names, const StepRow& step);
// Downsamples to about `max_rows`. Each run of steps keeps its slowest, its median and a recorded step.
std::vector<StepRow> thin_steps(const std::vector<StepRow>& rows, size_t max_rows);

}  // namespace torchprof
