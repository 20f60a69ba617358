// The calling thread's stack, as an id in the recording.
#pragma once

#include "collector/thread_buffer.h"

namespace torchprof {

// Safe anywhere, even under an allocator's lock: it never takes the GIL. kNone if stacks are off or unknown.
inline StackId current_stack(ThreadBuffer&) { return {}; }

}  // namespace torchprof
