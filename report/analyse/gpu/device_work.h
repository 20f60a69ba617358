// What the analyses of one device start from: the kernels, copies and memsets that ran on it, from all of a
// rank's processes.
#pragma once

#include <map>

#include "report/attribute/gpu_steps.h"
#include "report/attribute/selection.h"

namespace torchprof {

enum class WorkClass : uint8_t { kCompute, kCommunication, kCopy };

struct Work : Interval {
  const PlacedEvent* placed = nullptr;
  const ProcessAttribution* source = nullptr;
  WorkClass kind{};
};

// In order of its start.
using DeviceWork = std::vector<Work>;

std::map<int32_t, DeviceWork> work_by_device(const Selection& selection);

}  // namespace torchprof
