// The launcher's work after the program has ended: record the exit status, then make and publish the report,
// or explain why nothing was recorded.
#pragma once

#include "launcher/supervise/supervisor.h"

namespace torchprof {

void finish_run(const ReportCommand& report, const ProgramExit& program_exit,
                const std::vector<std::string>& command);

}  // namespace torchprof
