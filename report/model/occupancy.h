// How much of a device a kernel can fill, from its launch alone. The limits are those of NVIDIA's occupancy
// calculator, with a kernel taken to have opted in to all the shared memory that it uses.
#pragma once

#include "report/model/gpu.h"

namespace torchprof {

struct Occupancy {
  double blocks_per_multiprocessor = 0;  // of the whole grid, so it may be more than fit at once
  double warps_per_multiprocessor = 0;
  std::optional<double> estimated;  // the share of the device's threads; unknown but on NVIDIA's devices
};

// Null if the device is not among them.
const DeviceProperties* find_device(const GpuActivity& gpu, int32_t id);
// Nothing unless the kernel's shape and the device are known.
std::optional<Occupancy> occupancy_of(const KernelShape& shape, const DeviceProperties* device);

}  // namespace torchprof
