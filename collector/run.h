// Which run a process belongs to. One command is one run: its top process names the run and passes it down
// in the environment, so unrelated commands never share a folder.
#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

#include "collector/settings.h"

namespace torchprof {

constexpr std::string_view kRunVariable = "_TORCHPROF_RUN";

struct Run {
  std::string folder;  // absolute; exists only once something is recorded
  std::string spool;   // absolute, or empty to let the recorder choose
  pid_t top = 0;       // the process that named the run
  bool top_is_launcher = false;
};

// A run with this process at its top.
Run start_run(const Settings& settings, const std::vector<std::string>& command);
// The run handed down to this process, unless its settings ask for another.
std::optional<Run> inherited_run(const Settings& settings);
// The run handed down to this process, else a new one. Sets what this process's children must inherit.
Run join_run(const Settings& settings, const std::vector<std::string>& command);
// The value for kRunVariable.
std::string describe_run(const Run& run, const Settings& settings);

inline std::string recording_folder(const std::string& run_folder) { return run_folder + "/recording"; }
// Points `latest`, beside the run's folder, at it.
void mark_latest(const std::string& run_folder);

}  // namespace torchprof
