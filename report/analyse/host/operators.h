// Totals for each operator and range, over all the threads and processes of a rank.
#pragma once

#include "report/model/profile.h"

namespace torchprof {

// Sums of the durations of kernels, copies and memsets.
struct DeviceTime {
  Nanos own{};  // each is in at most one row's
  Nanos own_in_steps{};
  Nanos inclusive{};  // with those launched by the spans inside
};

struct OperatorTotals {
  Name name;
  uint64_t count = 0;
  Nanos total{};  // a call inside another call of the same name adds nothing
  Nanos self{};   // less the time in the spans directly inside
  // Within the steps that were given.
  uint64_t count_in_steps = 0;
  Nanos self_in_steps{};
  // For a range, its thread's time in the calls that a window holds whole. These are nothing if there is
  // none.
  std::optional<Nanos> on_cpu;
  std::optional<Nanos> waiting;
  DeviceTime device;
  std::optional<int64_t> flops;  // nothing if they are not counted, or are in another row
};

// Largest self time first. A span is counted if it begins in a window. One that began earlier adds its time
// within the window, and is counted only if its name would otherwise have no calls.
std::vector<OperatorTotals> total_operators(const Profile& profile, const IntervalSet& steps = {});

}  // namespace torchprof
