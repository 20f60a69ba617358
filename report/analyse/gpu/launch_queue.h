// How far the host ran ahead of a device. Only work whose launch is known counts.
#pragma once

#include "report/analyse/gpu/device_work.h"

namespace torchprof {

struct LaunchFigures {
  uint64_t launches = 0;  // a graph's replay is one
  // From the end of a call to the start of its first work, or 0 if that came sooner.
  Nanos median_delay{};
  Nanos p90_delay{};
  Nanos longest_delay{};
  // Launches whose work had yet to start, over all streams, as each launch began and counting itself.
  int64_t median_depth = 0;
  int64_t greatest_depth = 0;
};

std::optional<LaunchFigures> describe_launches(const DeviceWork& work);

}  // namespace torchprof
