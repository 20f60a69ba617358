// Totals for each kernel, and for each type of copy and memset, over all the devices of a rank.
#pragma once

#include "report/analyse/gpu/device_work.h"

namespace torchprof {

// The mean estimated occupancy, weighted by duration, of the kernels whose occupancy is known.
class MeanOccupancy {
 public:
  void add(const Work& work);
  void add(const MeanOccupancy& other);
  [[nodiscard]] std::optional<double> mean() const {
    return weight_ > 0 ? std::optional(sum_ / weight_) : std::nullopt;
  }

 private:
  double sum_ = 0;
  double weight_ = 0;
};

struct WorkTotals {
  std::string name;
  WorkClass kind{};
  uint64_t count = 0;
  Nanos total{};
  Nanos shortest = Nanos::max();
  Nanos longest{};
  uint64_t count_in_steps = 0;  // launched in typical steps
  Nanos total_in_steps{};
  MeanOccupancy occupancy;
  uint64_t bytes = 0;
  Nanos time_of_bytes{};                     // the time of the transfers whose size is known
  std::optional<std::string> main_operator;  // the operator that launched the largest part of `total`
};

struct WorkTables {
  std::vector<WorkTotals> kernels;  // both lists are sorted by total time, longest first
  std::vector<WorkTotals> transfers;
};

// Keeps the longest rows, and merges the others into one row per WorkClass. Returns the number merged.
size_t limit_rows(std::vector<WorkTotals>& rows);

WorkTables total_work(const Names& names, const std::map<int32_t, DeviceWork>& devices,
                      const GpuSteps& steps);

}  // namespace torchprof
