// torchprof docker run. The container gets two files, a folder, a label and some variables; its entry point,
// command and user stay as they are. If it cannot be profiled, it runs as it was given, after one line.
#pragma once

#include "launcher/containers/run_options.h"

namespace torchprof {

// Ends as the engine's client does. Throws only before the container has been started.
[[noreturn]] void run_in_container(const std::string& engine, const RunOptions& given);

}  // namespace torchprof
