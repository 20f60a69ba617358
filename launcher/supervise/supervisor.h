// Runs the program so that the launcher cannot be told from it: same process group, terminal, descriptors
// and signal dispositions; each signal arrives once; the launcher ends as the program did. Works as PID 1.
#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

#include "launcher/supervise/report_process.h"

namespace torchprof {

struct ProgramExit {
  pid_t pid = 0;
  int wait_status = 0;
  bool started = false;  // false if the exec failed, which has been said
};

// Replaces this process, or exits with 127 or 126 as a shell would.
[[noreturn]] void become(const std::vector<std::string>& command);
// Returns with all signals blocked, and with standard input and output closed. `reports` makes the
// background reports that the program asks for.
ProgramExit supervise(const std::vector<std::string>& command, BackgroundReports* reports = nullptr);
[[noreturn]] void end_as(const ProgramExit& ending);

}  // namespace torchprof
