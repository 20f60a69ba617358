// torchprof docker run: profiles a container by adding three mounts, a label and some variables. The entry
// point, command and user are unchanged. A container that cannot be profiled still runs, after a warning.
#pragma once

#include "launcher/containers/run_options.h"

namespace torchprof {

// Exits with the status of the engine's client. Throws only before the container has been started.
[[noreturn]] void run_in_container(const std::string& engine, const RunOptions& given);

}  // namespace torchprof
