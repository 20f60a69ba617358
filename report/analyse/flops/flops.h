// The arithmetic that operators did. Each FLOP belongs to one call, and every total comes with the number of
// matrix products, convolutions and attention calls that it leaves out.
#pragma once

#include "report/analyse/flops/flop_formulas.h"
#include "report/analyse/host/operators.h"
#include "report/attribute/attribution.h"

namespace torchprof {

struct FlopTotal {
  CheckedCount forward;
  CheckedCount backward;
  CheckedCount in_steps;  // both ways, within the steps that were given
  uint64_t left_out = 0;  // calls
  uint64_t left_out_in_steps = 0;

  [[nodiscard]] CheckedCount flops() const { return forward + backward; }
};

// Over those calls whose time is known: on the CPU their own, and elsewhere their kernels'.
struct FlopRate {
  double flops = 0;
  double bytes = 0;
  Nanos time{};
};

// The calls of one operator on tensors of the same sizes, types and device. No instant is in two rows: a
// call that has a verdict includes what it calls, and any other has its self time.
struct ShapeTotals {
  std::string name;
  std::string shapes;  // "[32, 64], [64, 16]"
  std::string dtypes;
  Device device;
  std::optional<FlopStatus> verdict;
  uint64_t count = 0;
  Nanos host{};
  Nanos on_device{};
  CheckedCount flops;
  CheckedCount bytes;
  FlopRate rate;
};

struct LeftOut {
  std::string name;
  FlopStatus verdict{};
  uint64_t count = 0;
};

struct RangeFlops {
  std::string name;
  FlopTotal total;
};

struct ModuleFlops {
  Module module;
  FlopTotal total;  // with the modules inside it
};

// Each list has its largest first, and is of bounded length.
struct FlopFigures {
  FlopTotal total;
  FlopRate rate;
  // Device time if there was device work, else operators' self time on the host.
  bool in_device_time = false;
  Nanos counted_time{};
  Nanos uncounted_time{};
  uint64_t counted_shapes = 0;  // listed or not
  std::vector<ShapeTotals> shapes;
  std::vector<LeftOut> left_out;
  std::vector<RangeFlops> ranges;
  std::vector<ModuleFlops> modules;
};

// Also fills in the rows' `flops`, except where some of an operator's calls are left out.
FlopFigures count_flops(const Profile& profile, const Attribution& attribution,
                        const IntervalSet& typical_steps, std::vector<OperatorTotals>& rows);

}  // namespace torchprof
