// Estimates a kernel's occupancy from its launch configuration. The limits are those of NVIDIA's occupancy
// calculator, assuming that the kernel opted in to all the shared memory that it uses.
#pragma once

#include "report/model/gpu.h"

namespace torchprof {

struct Occupancy {
  double blocks_per_multiprocessor = 0;  // over the whole grid, so it may exceed what fits at once
  double warps_per_multiprocessor = 0;
  std::optional<double> estimated;  // the fraction of the device's threads in use; NVIDIA devices only
};

// Returns nullopt unless both the kernel's shape and the device are known.
std::optional<Occupancy> occupancy_of(const KernelShape& shape, const DeviceProperties* device);

}  // namespace torchprof
