// Starts the library in a process, and finishes at exit. The exit handler seals the recording and runs the
// renderer, unless a launcher or a Flyte task's entry process will do that. It never calls torch or Python,
// which may already be destroyed, and it never changes the exit status.
#pragma once

#include "shim/process/startup.h"

namespace torchprof {

// Every entry point calls this before it reads the settings, because another library's constructor may run
// operators or start CUDA before ours has run. The first call registers the CUDA and exit hooks.
const Startup& start_library();
// Each call moves the exit handler ahead of every handler registered so far. It still runs only once.
void register_exit_handler();

}  // namespace torchprof
