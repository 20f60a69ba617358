// The RecordFunction callbacks: the hot path. Ranges and operators have a pair each. The ranges' is always
// on, since steps and their totals are kept for the whole run; the operators' is off outside windows.
#pragma once

#include "shim/torch/libtorch.h"

namespace torchprof {

void observe_torch(const LibTorch& torch);

}  // namespace torchprof
