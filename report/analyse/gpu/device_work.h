// The input of the per-device analyses: the kernels, copies and memsets from all of a rank's processes.
#pragma once

#include "report/attribute/gpu_steps.h"
#include "report/attribute/selection.h"

namespace torchprof {

enum class WorkClass : uint8_t { kCompute, kCommunication, kCopy };

struct Work : Interval {
  const PlacedEvent* placed = nullptr;
  const ProcessAttribution* source = nullptr;
  WorkClass kind{};
};

using DeviceWork = std::vector<Work>;  // sorted by start time

std::map<int32_t, DeviceWork> work_by_device(const Selection& selection);

}  // namespace torchprof
