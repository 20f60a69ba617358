// Runs the program as a child, transparently: the program keeps the launcher's process group, terminal,
// descriptors and signal dispositions, and receives each signal once. The launcher then exits as the program
// did. The launcher also works as PID 1.
#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

#include "launcher/supervise/report_process.h"

namespace torchprof {

struct ProgramExit {
  pid_t pid = 0;
  int wait_status = 0;
  bool started = false;  // false if the exec failed; the error has been printed
};

// Replaces this process with `command`, or exits with 127 or 126 as a shell would.
[[noreturn]] void exec_or_exit(const std::vector<std::string>& command);
// Runs `command` until it ends. Returns with all signals blocked, and with standard input and output
// redirected to /dev/null. `reports` makes the background reports that the program asks for.
ProgramExit supervise(const std::vector<std::string>& command, BackgroundReports* reports = nullptr);
// Exits with the program's exit status, or dies by the signal that killed the program.
[[noreturn]] void exit_like_program(const ProgramExit& program_exit);

}  // namespace torchprof
