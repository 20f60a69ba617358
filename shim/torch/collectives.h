// The metadata of a collective: its name, sizes, type and group. PyTorch keeps it in a class with no stable
// layout, but from 2.2 on exports a function that spells it out.
#pragma once

#include "collector/recording/thread_buffer.h"
#include "shim/torch/record_function_abi.h"

namespace torchprof {

// Takes the loader's lock, so call it holding none.
void find_collective_functions();
// Call in the start callback of a record_param_comms operator.
void describe_collective(const OpenSpan& span, const RecordFunction& function);

}  // namespace torchprof
