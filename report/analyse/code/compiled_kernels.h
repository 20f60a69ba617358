// Totals for the kernels that torch.compile generated, with what each one was fused from.
#pragma once

#include "report/attribute/attribution.h"

namespace torchprof {

// The calls of one kernel on tensors of the same sizes.
struct CompiledKernel {
  std::string name;
  std::string shapes;
  bool on_gpu = false;  // the times are the GPU's
  uint64_t count = 0;
  Nanos total{};
  Nanos total_in_steps{};
  std::optional<uint64_t>
      bytes;  // of one call's tensors, each counted once, whether or not all of it is touched
  std::vector<std::string> operators;
  // The main line and module come first.
  std::vector<Frame> lines;
  std::vector<std::string> modules;
};

// Returns the kernels that took the most time, longest first.
std::vector<CompiledKernel> total_compiled_kernels(const Profile& profile, const Attribution& attribution,
                                                   const IntervalSet& typical_steps);

}  // namespace torchprof
