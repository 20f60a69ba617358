// Counts the FLOPs of operators. Each FLOP belongs to exactly one call, and every total also says how many
// matrix product, convolution and attention calls it could not count.
#pragma once

#include "report/analyse/flops/flop_formulas.h"
#include "report/analyse/host/operators.h"
#include "report/attribute/attribution.h"

namespace torchprof {

struct FlopTotal {
  CheckedCount forward;
  CheckedCount backward;
  CheckedCount in_steps;   // forward and backward, within the typical steps
  CheckedCount performed;  // without the FLOPs that the kernels skip
  CheckedCount bytes;      // for a range, also those of the operators that have no FLOPs
  uint64_t left_out = 0;   // the number of calls that could not be counted
  uint64_t left_out_in_steps = 0;

  [[nodiscard]] CheckedCount flops() const { return forward + backward; }
};

// Totals over the calls whose time is known: the call's own time on the CPU, or its kernels' time on a GPU.
struct FlopRate {
  double flops = 0;
  double bytes = 0;
  Nanos time{};
};

// How some calls compare with the least time in which their device could run them. analyse/roof fills it in.
struct RoofShare {
  double share = 0;
  bool memory_bound = false;
  Nanos lost{};  // in the whole recording
  Nanos lost_in_steps{};
};

// The calls of one operator on tensors of the same sizes, dtypes and device. No time is in two rows: a row
// with a `status` includes the calls nested in it, and any other row has only self time.
struct ShapeTotals {
  std::string name;
  std::string shapes;  // "[32, 64], [64, 16]"
  std::string dtypes;
  Device device;
  std::optional<FlopStatus> status;
  uint64_t count = 0;
  Nanos host{};
  Nanos on_device{};
  CheckedCount flops;
  CheckedCount bytes;
  double performed = 1;  // see FlopCost
  FlopRate rate;
  std::optional<RoofShare> roof;
};

// Returns a row with only the shapes, dtypes and device set.
ShapeTotals describe_tensors(const Inputs& inputs);

struct LeftOut {
  std::string name;
  FlopStatus status{};
  uint64_t count = 0;
};

struct RangeFlops {
  std::string name;
  FlopTotal total;
};

struct ModuleFlops {
  Module module;
  FlopTotal total;  // including its submodules
};

// Each list is sorted largest first, and is limited in length.
struct FlopFigures {
  FlopTotal total;
  FlopRate rate;
  // Whether times and the rate use device time (if there was device work) or operators' host self time.
  bool in_device_time = false;
  Nanos counted_time{};
  Nanos uncounted_time{};
  uint64_t counted_shapes = 0;  // including those that `shapes` omits
  std::vector<ShapeTotals> shapes;
  std::vector<LeftOut> left_out;
  std::vector<RangeFlops> ranges;
  std::vector<ModuleFlops> modules;
};

// Also fills in `flops` in `rows`, except for an operator with calls that could not be counted.
FlopFigures count_flops(const Profile& profile, const Attribution& attribution,
                        const IntervalSet& typical_steps, std::vector<OperatorTotals>& rows);

}  // namespace torchprof
