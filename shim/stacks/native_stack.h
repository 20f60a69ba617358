// Records the calling thread's native stack, without the frames of PyTorch and the system libraries. Only
// addresses are stored, and the renderer symbolises them.
#pragma once

#include "collector/recording/recording_writer.h"

namespace torchprof {

StackId native_stack(RecordingWriter& recording);

}  // namespace torchprof
