#include "report/attribute/gpu_steps.h"

namespace torchprof {

IntervalSet gpu_windows(const Profile& profile) {
  std::vector<Interval> all;
  for (const Process& process : profile.processes)
    all.insert(all.end(), process.gpu.windows.begin(), process.gpu.windows.end());
  return unite(std::move(all));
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
