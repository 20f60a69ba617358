// Chooses a run's name. In a job that spans several nodes, every process computes the same name
// independently.
#pragma once

#include <string>
#include <vector>

#include "collector/config/settings.h"

namespace torchprof {

struct RunName {
  std::string text;
  bool unique = false;  // true if no earlier job can have had this name
};

// Returns the script's or module's name if the command runs an interpreter, and otherwise the program's.
std::string program_name(const std::vector<std::string>& command);

// Names the run of a command that this process is running, or is about to start.
RunName name_run(const Settings& settings, const std::vector<std::string>& command);

// Returns a hash that identifies this process's Slurm step or Open MPI job, regardless of RUN; or 0.
uint64_t scheduler_job();

}  // namespace torchprof
