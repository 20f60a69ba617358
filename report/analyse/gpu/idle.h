// Explains why a device was idle, and what the host was doing meanwhile. Each idle instant gets exactly one
// reason, which is found from the launch of the work that ended the idle period.
#pragma once

#include "report/analyse/gpu/device_work.h"

namespace torchprof {

enum class IdleReason : uint8_t {
  // Reasons that apply before the next work was launched. They say what the host was doing.
  kProfiler,
  kSynchronising,
  kAllocating,
  kLoadingData,
  kOperators,
  kOutsideOperators,
  // Reasons that apply once the launch of the next work had begun.
  kLaunching,
  kBetweenKernels,
  kDependency,
  kUnknown,         // the launch of the next work was not recorded
  kOutsideWindows,  // the mean step is longer than the recorded steps
};

struct IdleWording {
  std::string_view key;
  std::string_view label;
};

IdleWording wording_of(IdleReason reason);

struct IdleRow {
  IdleReason reason{};
  Nanos time{};
  std::vector<std::pair<std::string, Nanos>> host;  // the longest few calls, operators or ranges
};

// Returns one row per reason, longest first. `idle` must not overlap `work`.
std::vector<IdleRow> explain_idle(const Names& names, const DeviceWork& work, const IntervalSet& idle);

}  // namespace torchprof
