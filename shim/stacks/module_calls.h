// Records when each outermost nn.Module call begins and ends, so that the renderer can infer steps for a
// program with no marker. Calls are detected in the Python frames of outermost operators, without hooks.
#pragma once

#include "collector/recording/thread_buffer.h"

namespace torchprof {

// Call before an outermost operator's span begins.
void record_module_call(ThreadBuffer& buffer);

}  // namespace torchprof
