// How long a kernel would take after a change, from its work and its device's peaks. The shares of the peak
// are those that well-tuned libraries reach. docs/reference/what-if.md lists them.
#pragma once

#include "report/findings/evidence/device_evidence.h"

namespace torchprof {

// No kernel is shorter than this.
constexpr std::chrono::microseconds kShortestKernel(2);

// The time to move `bytes` at `share` of the device's bandwidth, which must be known.
inline Nanos time_to_move(const DeviceCall& call, double bytes, double share) {
  return scaled(Nanos(1), bytes / (call.peaks->bytes * share));
}

// Tensor cores load rows in pieces of 16 bytes. Returns a size of a matrix product that does not divide into
// such pieces at this precision.
std::optional<int64_t> misaligned_size(const Profile& profile, const DeviceCall& call, Precision precision);

// Gives a product, a convolution or an attention the time that it would take on tensor cores at this
// precision. The call never gets slower.
void run_on_tensor_cores(const Scenario& scenario, EditedCall& call, Precision precision);

// Whether a batch of images has PyTorch's default layout. Without strides, it is taken to.
inline bool is_channels_first(const TensorShape& tensor) {
  return tensor.sizes.size() >= 4 && (tensor.strides.size() < 2 || tensor.strides[1] != 1);
}

bool has_tensor_cores(const RuleContext& context, const DeviceCall& call);

// The dtype for autocast, and what else the user must do for it.
std::string autocast_advice(const DeviceCall& call);

}  // namespace torchprof
