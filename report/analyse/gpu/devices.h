// Breaks down each device's time, over the windows and per step. Every time is the length of a union over all
// streams, so concurrent work counts once. The time between two windows never counts as idle.
#pragma once

#include "report/analyse/gpu/idle.h"
#include "report/analyse/host/steps.h"

namespace torchprof {

// busy = compute + exposed_communication + exposed_copies. "Exposed" time overlaps no earlier term.
struct Breakdown {
  Nanos busy{};
  Nanos idle{};
  Nanos compute{};
  Nanos communication{};
  Nanos exposed_communication{};
  Nanos copies{};
  Nanos exposed_copies{};

  [[nodiscard]] Nanos span() const { return busy + idle; }
};

struct StepBreakdown {
  int64_t index = 0;
  Breakdown times;
};

// How far the host ran ahead of a device. Only work whose launch was recorded is counted.
struct LaunchFigures {
  uint64_t launches = 0;  // the replay of a CUDA graph is one launch
  // Delay is the time from the end of a launch call to the start of its first work, and is at least 0.
  Nanos median_delay{};
  Nanos p90_delay{};
  Nanos max_delay{};
  // Depth is sampled at each launch: the launches on any stream, itself included, whose work has not begun.
  int64_t median_depth = 0;
  int64_t max_depth = 0;
};

struct DeviceFigures {
  int32_t device = 0;
  std::optional<std::string> name;
  uint64_t events = 0;
  uint64_t orphans = 0;  // events whose launch was not recorded
  Breakdown times;
  std::vector<IdleRow> idle;
  std::optional<LaunchFigures> launches;
  std::optional<double> occupancy;
  std::vector<StepBreakdown> steps;
  // Means per typical step, or after fit_to_mean_step(), the figures of the mean step.
  Nanos recorded_step_span{};  // always that of the typical steps
  std::optional<Breakdown> step_times;
  std::vector<IdleRow> step_idle;
};

// Without `rows`, the figures per step are left out.
DeviceFigures describe_device(const Profile& profile, const DeviceWork& work, const GpuSteps& steps,
                              const std::vector<StepRow>& rows);

// The GPU's work is the same in every step, but its idle time is not: the profiler adds to it in the typical
// steps, and a stall may miss them. This sets the idle time and its reasons to those of the mean step, in
// which the GPU waits `data_wait` for data.
void fit_to_mean_step(Nanos mean_step, Nanos data_wait, DeviceFigures& device);

}  // namespace torchprof
