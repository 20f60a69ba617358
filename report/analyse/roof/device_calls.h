// Groups a rank's GPU work by the operator's call that it belongs to, and gives each call its FLOPs and
// bytes. Every kernel, copy and memset is in exactly one call. The results point into the profile.
#pragma once

#include <map>

#include "report/analyse/flops/byte_formulas.h"
#include "report/analyse/gpu/device_states.h"
#include "report/analyse/roof/peaks.h"
#include "report/attribute/attribution.h"

namespace torchprof {

enum class WorkKind : uint8_t {
  kProduct,
  kConvolution,
  kAttention,
  kElementwise,  // also reductions and normalisations
  kOptimizer,
  kLayout,
  kCommunication,
  kCopy,  // between the host and a device, or two devices
  kOther,
};
constexpr auto kWorkKindNames =
    std::to_array<std::string_view>({"products", "convolutions", "attention", "elementwise", "optimizer",
                                     "layout", "communication", "copies", "other"});

struct DeviceCall {
  const ProcessAttribution* source = nullptr;
  std::optional<Maker> maker;
  std::vector<const PlacedEvent*> work;  // never empty
  const Peaks* peaks = nullptr;
  Nanos time{};
  WorkKind kind{};
  std::optional<PassKind> pass;
  Precision precision = Precision::kUnknown;
  double flops = 0;  // these three are 0 if unknown
  double performed_flops = 0;
  double bytes = 0;
  bool may_skip_bytes = false;

  [[nodiscard]] bool multiplies() const { return kind <= WorkKind::kAttention; }
  [[nodiscard]] const PlacedEvent& first() const { return *work.front(); }
};

struct DeviceCalls {
  std::vector<DeviceCall> calls;   // for each process, in the order of their launch
  std::map<int32_t, Peaks> peaks;  // by device
};

DeviceCalls list_device_calls(const Profile& profile, const Attribution& attribution,
                              const std::vector<DeviceStateFigures>& states, const GivenPeaks& given);

// Whether the name is that of a cuBLAS, cuDNN or CUTLASS kernel that multiplies in float32 without tensor
// cores.
bool is_float32_kernel(std::string_view name);

// The part of an optimizer's range that updates the parameters. A closure's passes come before it.
Interval update_within(const ProcessAttribution& source, const Interval& step);
// The time of all such updates.
IntervalSet optimizer_time(const Names& names, const ProcessAttribution& source);

}  // namespace torchprof
