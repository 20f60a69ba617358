// Measures how far the host ran ahead of a device. Only work whose launch was recorded is counted.
#pragma once

#include "report/analyse/gpu/device_work.h"

namespace torchprof {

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

std::optional<LaunchFigures> describe_launches(const DeviceWork& work);

}  // namespace torchprof
