// Records the calling thread's stack and returns its id: Python frames, or native frames in a C++ program.
#pragma once

#include "collector/recording/thread_buffer.h"
#include "shim/python/frames.h"

namespace torchprof {

void prepare_stacks();

FrameWalk current_python_frames();  // returns an empty walk unless Python stacks are being recorded

// Never takes the GIL, so it is safe even under an allocator's lock. kNone if stacks are off or unknown.
StackId current_stack(ThreadBuffer& buffer, FrameWalk frames);
// Like current_stack(), for a span that the program called directly. May take the GIL to name a new model.
StackId stack_of_call(ThreadBuffer& buffer, FrameWalk frames);

}  // namespace torchprof
