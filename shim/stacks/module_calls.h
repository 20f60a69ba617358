// Notes where each outermost nn.Module call begins and ends, so that a program with no marker can be given
// steps at rendering. Modules are not hooked: their calls are seen in the Python frames of outermost
// operators.
#pragma once

#include "collector/recording/thread_buffer.h"

namespace torchprof {

// Call before an outermost operator's span begins.
void note_module_call(ThreadBuffer& buffer);

}  // namespace torchprof
