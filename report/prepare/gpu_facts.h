// Turns the names and metadata of GPU activity into typed facts. Both readers call this, and no analysis
// looks inside the name of a CUDA call, a copy or a communication kernel.
#pragma once

#include "report/model/gpu.h"

namespace torchprof {

// A runtime call and the driver call inside it share a correlation id. Only the runtime call is kept, so that
// a launch counts once.
void drop_nested_driver_calls(std::vector<CudaCall>& calls);

// Fills in each call's effect, each event's route and `communicates`, and the facts of each collective.
void add_gpu_facts(const Names& names, GpuActivity& gpu);

}  // namespace torchprof
