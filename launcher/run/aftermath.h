// What the launcher does once the program has ended: note how, and have the report made and published.
#pragma once

#include "collector/destination.h"
#include "launcher/run/installation.h"
#include "launcher/run/supervisor.h"

namespace torchprof {

void finish_run(const Run& run, const Ending& ending, const Installation& installation,
                const std::vector<std::string>& command, const std::optional<Destination>& destination);

}  // namespace torchprof
