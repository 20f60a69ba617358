// The RecordFunction callbacks, which are the hot path. The callbacks for ranges are always on, because steps
// and range totals cover the whole run. The callbacks for operators are normally off outside windows.
#pragma once

#include "shim/torch/libtorch.h"

namespace torchprof {

void observe_torch(const LibTorch& torch);

}  // namespace torchprof
