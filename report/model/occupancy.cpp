#include "report/model/occupancy.h"

namespace torchprof {
namespace {

constexpr int64_t kWarp = 32;

int64_t round_up(int64_t value, int64_t unit) { return (value + unit - 1) / unit * unit; }

// torch.profiler's traces omit this limit, so it is derived from the compute capability.
int64_t max_blocks(const DeviceProperties& device) {
  if (device.blocks_per_multiprocessor > 0) return device.blocks_per_multiprocessor;
  const int64_t capability = int64_t{device.compute_major} * 10 + device.compute_minor;
  // The values are those of the CUDA toolkit's cuda_occupancy.h.
  if (capability < 50 || capability == 75 || (capability > 80 && capability < 89)) return 16;
  return capability == 89 || capability == 101 || capability == 110 || capability >= 120 ? 24 : 32;
}

// How many blocks one multiprocessor holds at once.
int64_t resident_blocks(const KernelShape& shape, int64_t threads, const DeviceProperties& device) {
  const int64_t warps = round_up(threads, kWarp) / kWarp;
  int64_t blocks = std::min(max_blocks(device), device.threads_per_multiprocessor / kWarp / warps);
  if (shape.registers_per_thread > 0) {
    const int64_t partitions = device.compute_major == 6 && device.compute_minor == 0 ? 2 : 4;
    const int64_t per_warp = round_up(shape.registers_per_thread * kWarp, 256);
    blocks =
        std::min(blocks, device.registers_per_multiprocessor / partitions / per_warp * partitions / warps);
  }
  // Since Ampere, the driver reserves 1 KiB of shared memory per block.
  const int64_t shared = device.compute_major >= 8 ? round_up(int64_t{shape.shared_bytes} + 1024, 128)
                                                   : round_up(shape.shared_bytes, 256);
  if (shared > 0) blocks = std::min(blocks, device.shared_bytes_per_multiprocessor / shared);
  return std::max<int64_t>(blocks, 1);  // the kernel ran, so at least one block fitted
}

double product(const std::array<uint32_t, 3>& sizes) { return 1.0 * sizes[0] * sizes[1] * sizes[2]; }

}  // namespace

std::optional<Occupancy> occupancy_of(const KernelShape& shape, const DeviceProperties* device) {
  const double threads = product(shape.block);
  if (device == nullptr || device->multiprocessors <= 0 || device->warp_size <= 0 || threads == 0 ||
      product(shape.grid) == 0)
    return std::nullopt;
  const double blocks = product(shape.grid) / device->multiprocessors;
  Occupancy occupancy{blocks, blocks * threads / device->warp_size};
  if (device->warp_size == kWarp && threads <= device->threads_per_multiprocessor &&
      device->registers_per_multiprocessor > 0 && device->shared_bytes_per_multiprocessor > 0) {
    const auto resident = static_cast<double>(resident_blocks(shape, static_cast<int64_t>(threads), *device));
    occupancy.estimated = std::min(blocks, resident) * threads / device->threads_per_multiprocessor;
  }
  return occupancy;
}

}  // namespace torchprof
