// The calling thread's stack, as an id in the recording: its Python frames, or in a C++ program its native
// ones.
#pragma once

#include "collector/recording/thread_buffer.h"
#include "shim/python/frames.h"

namespace torchprof {

void prepare_stacks();

// None unless stacks are Python's.
FrameWalk frames_of_program();

// Safe anywhere, even under an allocator's lock: it never takes the GIL. kNone if stacks are off or unknown.
StackId current_stack(ThreadBuffer& buffer, FrameWalk frames);
// The same for a span that the program has just called for, where the GIL can be taken to look at a new
// model.
StackId stack_of_call(ThreadBuffer& buffer, FrameWalk frames);

}  // namespace torchprof
