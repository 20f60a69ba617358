// Records an operator's inputs: shapes, dtypes and scalar values. It reads only plain fields, so it keeps no
// tensor alive, runs no code of a tensor subclass, and cannot throw.
#pragma once

#include "collector/recording/journal.h"
#include "collector/recording/thread_buffer.h"
#include "shim/torch/libtorch.h"

namespace torchprof {

bool prepare_inputs(const LibTorch& torch);  // returns whether this build's inputs can be read
// Call only from a RecordFunction start callback, while the inputs are still valid.
InputsId record_inputs(const RecordFunction& function, ThreadBuffer& buffer);
// Like record_inputs(), but stores the values in the journal, from which they are never evicted.
InputsId record_inputs_for_good(const RecordFunction& function, Journal& journal);

struct TensorTotal {
  uint64_t elements = 0;
  int32_t dtype = -1;  // of the last tensor; -1 if there is none
};
TensorTotal total_tensors(const RecordFunction& function);

}  // namespace torchprof
