// Copies what an operator was called with: shapes, types and scalars. It reads only plain fields, so it holds
// no tensor, runs none of a subclass's code, and cannot throw.
#pragma once

#include "collector/recording/thread_buffer.h"
#include "shim/torch/libtorch.h"

namespace torchprof {

// Returns whether this build's inputs can be read.
bool prepare_inputs(const LibTorch& torch);
// Call in a start callback.
InputsId record_inputs(const RecordFunction& function, ThreadBuffer& buffer);

}  // namespace torchprof
