// The time and the steps for which GPU figures are known.
#pragma once

#include "report/model/profile.h"

namespace torchprof {

// The time in which any of the rank's processes was capturing launches.
IntervalSet gpu_windows(const Profile& profile);

// A step is covered if launches were captured throughout it. Per-step GPU figures are means over the covered
// steps that are also typical.
class GpuSteps {
 public:
  GpuSteps(const Profile& profile, const IntervalSet& typical);

  [[nodiscard]] const std::vector<const Step*>& covered() const { return covered_; }  // in time order
  [[nodiscard]] int64_t typical_count() const { return std::ssize(typical_); }
  [[nodiscard]] bool is_typical(const Step* step) const { return std::ranges::binary_search(typical_, step); }

 private:
  std::vector<const Step*> covered_;
  std::vector<const Step*> typical_;  // sorted by address
};

}  // namespace torchprof
