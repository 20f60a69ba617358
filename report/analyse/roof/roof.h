// Compares the GPU's work with the least time that its device's peaks allow.
#pragma once

#include "report/analyse/flops/flops.h"
#include "report/analyse/roof/device_calls.h"
#include "report/attribute/gpu_steps.h"

namespace torchprof {

struct KindTime {
  Nanos total{};
  Nanos in_steps{};
};

struct DeviceRoof {
  Peaks peaks;
  std::array<KindTime, kWorkKindNames.size()> kinds{};  // sums of durations, indexed by WorkKind
  Precision main_precision = Precision::kUnknown;       // of the most FLOPs
  // How long a typical step's FLOPs would take at the peak. Unset if a peak is unknown.
  std::optional<Nanos> step_at_peak;
};

// The least time that a call could take, as its FLOPs and as its bytes bound it.
struct LeastTime {
  double compute = 0;
  double memory = 0;

  [[nodiscard]] double nanos() const { return std::max(compute, memory); }
};
// Returns nothing if the call's work or its device's peak is unknown.
std::optional<LeastTime> least_time(const DeviceCall& call);

// Also fills in the rates and the roof shares in `flops`. Rows on the CPU have a roof only if both peaks are
// given.
std::map<int32_t, DeviceRoof> describe_roofs(const Profile& profile, const DeviceCalls& calls,
                                             const GpuSteps& steps, const GivenPeaks& given,
                                             FlopFigures& flops);

}  // namespace torchprof
