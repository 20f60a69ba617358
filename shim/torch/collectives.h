// Records a collective's metadata: its name, sizes, dtype and process group. PyTorch keeps these in a class
// with no stable layout, but since 2.2 it exports saveNcclMeta(), which returns them as strings.
#pragma once

#include "collector/recording/thread_buffer.h"
#include "shim/torch/record_function_abi.h"

namespace torchprof {

void find_collective_functions();  // takes the dynamic loader's lock, so the caller must hold no lock
// Call in the start callback of a record_param_comms operator.
void describe_collective(const OpenSpan& span, const RecordFunction& function);

}  // namespace torchprof
