// Work that follows the job runs in a process of its own, so that neither a fault in it nor the user's
// impatience changes our exit status.
#pragma once

#include <functional>
#include <optional>

#include "collector/base/clock.h"

namespace torchprof {

// Call with signals blocked. `work` gives its process's exit status, and is killed at a SIGINT or SIGTERM, or
// when `patience` runs out. Returns the wait status, or -1 if there could be no process.
int run_in_child(const std::function<int()>& work, std::optional<Nanos> patience = std::nullopt);

}  // namespace torchprof
