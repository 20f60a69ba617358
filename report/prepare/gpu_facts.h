// Turns the names and metadata of GPU activity into typed facts. Both readers call this, and no analysis
// looks inside the name of a CUDA call, a copy or a communication kernel.
#pragma once

#include "report/model/gpu.h"

namespace torchprof {

// Fills in each call's effect, each event's route and `communicates`, and the facts of each collective.
void add_gpu_facts(const Names& names, GpuActivity& gpu);

}  // namespace torchprof
