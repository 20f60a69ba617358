// What the launcher does once the program has ended: note how, and have the report made and published.
#pragma once

#include "launcher/supervise/supervisor.h"

namespace torchprof {

void finish_run(const ReportCommand& report, const ProgramExit& ending,
                const std::vector<std::string>& command);

}  // namespace torchprof
