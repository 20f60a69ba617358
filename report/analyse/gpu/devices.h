// Breaks down each device's time, over the windows and per step. Every time is the length of a union over all
// streams, so concurrent work counts once. The time between two windows never counts as idle.
#pragma once

#include "report/analyse/gpu/idle.h"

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
  // Means per typical step.
  std::optional<Breakdown> step_times;
  std::vector<IdleRow> step_idle;
};

DeviceFigures describe_device(const Profile& profile, const DeviceWork& work, const GpuSteps& steps);

}  // namespace torchprof
