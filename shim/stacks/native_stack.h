// The calling thread's native stack, less the frames of PyTorch's and the system's libraries. Only addresses
// are recorded, and the report looks them up.
#pragma once

#include "collector/recording/recording_writer.h"

namespace torchprof {

StackId native_stack(RecordingWriter& recording);

}  // namespace torchprof
