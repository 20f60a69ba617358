#include "report/attribute/gpu_steps.h"

namespace torchprof {

IntervalSet gpu_windows(const Profile& profile) {
  IntervalSet all;
  for (const Process& process : profile.processes) all = unite(std::move(all), process.gpu.windows);
  return all;
}

GpuSteps::GpuSteps(const Profile& profile, const IntervalSet& typical) {
  const IntervalSet windows = gpu_windows(profile);
  for (const Step* step : steps_in_time_order(profile.loop)) {
    if (!covers(windows, *step)) continue;
    covered_.push_back(step);
    if (covers(typical, *step)) typical_.push_back(step);
  }
  std::ranges::sort(typical_);
}

}  // namespace torchprof
