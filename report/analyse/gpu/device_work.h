// What the analyses of one device start from: the kernels, copies and memsets that ran on it, from all of a
// rank's processes.
#pragma once

#include <map>

#include "report/attribute/attribution.h"

namespace torchprof {

enum class WorkClass : uint8_t { kCompute, kCommunication, kCopy };

struct Work : Interval {
  const PlacedEvent* placed = nullptr;
  const ProcessAttribution* source = nullptr;
  WorkClass kind{};
};

// In order of its start.
using DeviceWork = std::vector<Work>;

std::map<int32_t, DeviceWork> work_by_device(const Profile& profile, const Attribution& attribution);

// When any of the rank's processes was capturing launches.
IntervalSet gpu_windows(const Profile& profile);

// The steps of which GPU figures are known, and those of them that per-step figures are means of.
class GpuSteps {
 public:
  GpuSteps(const Profile& profile, const IntervalSet& typical);

  [[nodiscard]] const std::vector<const Step*>& covered() const { return covered_; }  // in time order
  [[nodiscard]] int64_t typical_count() const { return std::ssize(typical_); }
  [[nodiscard]] bool is_typical(const Step* step) const { return std::ranges::binary_search(typical_, step); }

 private:
  std::vector<const Step*> covered_;
  std::vector<const Step*> typical_;  // by address
};

}  // namespace torchprof
