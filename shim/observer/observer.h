// The RecordFunction callbacks: the hot path. Ranges and operators have a pair each. The ranges' is always
// on, since steps and their totals are kept for the whole run; the operators' is off outside windows.
#pragma once

#include "collector/recording/thread_buffer.h"
#include "shim/torch/libtorch.h"

namespace torchprof {

void observe_torch(const LibTorch& torch);

// On this thread, while operators are watched.
NameId innermost_operator();
// As current_stack(), but quick inside an operator that has just had its own worked out.
StackId stack_of_allocation(ThreadBuffer& buffer);

// A range of our own. Either takes null for one that was not recorded.
OpenSpan* begin_range(std::string_view name);
void end_range(OpenSpan* span);

}  // namespace torchprof
