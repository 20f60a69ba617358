// What a run is called. The processes of a job that spans several nodes each work the name out alone, and
// all get the same one.
#pragma once

#include <string>
#include <vector>

#include "collector/config/settings.h"

namespace torchprof {

struct RunName {
  std::string text;
  bool unique = false;  // no earlier job can have had it
};

// The script or module for an interpreter, else the program.
std::string program_name(const std::vector<std::string>& command);

// For a command that this process runs, or is about to start.
RunName name_run(const Settings& settings, const std::vector<std::string>& command);

// Identifies the Slurm step or Open MPI job that started this process, whatever its run is called; or 0.
uint64_t scheduler_job();

}  // namespace torchprof
