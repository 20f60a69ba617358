// Starts the library in a process. Every entry point calls this before it reads the settings, because another
// library's constructor may run operators or start CUDA before our own constructor has run.
#pragma once

#include "shim/process/startup.h"

namespace torchprof {

// The first call also registers the library with CUDA and, if this process must report, the exit handler.
const Startup& start_library();

}  // namespace torchprof
