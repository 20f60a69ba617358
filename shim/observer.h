// The RecordFunction callbacks: the hot path. Ranges and operators have a pair each, so that a span's kind is
// known even on a PyTorch whose layout is not.
#pragma once

#include "shim/libtorch.h"

namespace torchprof {

void observe_torch(const LibTorch& torch);

}  // namespace torchprof
