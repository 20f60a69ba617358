// Charges each kernel, copy and memset to the operators and ranges that launched it.
#pragma once

#include "report/analyse/gpu/device_work.h"
#include "report/analyse/host/operators.h"

namespace torchprof {

// An operator that is known only from a graph's capture gets a row with no calls.
void add_device_time(const Names& names, const Attribution& attribution, const GpuSteps& steps,
                     std::vector<OperatorTotals>& rows);

}  // namespace torchprof
