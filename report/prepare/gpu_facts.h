// Parses GPU activity names and metadata into typed fields. Both readers call this, so no analysis has to
// parse the name of a CUDA call, a copy or a communication kernel.
#pragma once

#include "report/model/profile.h"

namespace torchprof {

// A runtime call and the driver call inside it share a correlation id. Only the runtime call is kept, so that
// a launch counts once.
void drop_nested_driver_calls(std::vector<CudaCall>& calls);

// Fills in CudaCall::effect, DeviceEvent::route and ::communicates, and the parsed fields of Collective.
// Call after nest_spans().
void add_gpu_facts(const Names& names, Process& process);

}  // namespace torchprof
