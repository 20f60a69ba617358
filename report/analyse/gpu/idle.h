// Why a device was idle, and what the host was doing meanwhile. Each idle instant gets exactly one reason,
// from the launch of the work that ended the wait.
#pragma once

#include "report/analyse/gpu/device_work.h"

namespace torchprof {

enum class IdleReason : uint8_t {
  // The next work had not been launched, and the host was in:
  kProfiler,
  kSynchronising,
  kAllocating,
  kLoadingData,
  kOperators,
  kOutsideOperators,
  // Its launch had begun:
  kLaunching,
  kBetweenKernels,
  kDependency,
  // Its launch is not known.
  kUnknown,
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

// Longest first. `idle` must not overlap `work`.
std::vector<IdleRow> explain_idle(const Names& names, const DeviceWork& work, const IntervalSet& idle);

}  // namespace torchprof
