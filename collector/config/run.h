// Which run a process belongs to. One command is one run: its top process names the run and passes it down
// in the environment, so unrelated commands never share a folder.
#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

#include "collector/base/clock.h"
#include "collector/config/settings.h"

namespace torchprof {

constexpr std::string_view kRunVariable = "_TORCHPROF_RUN";

struct Run {
  std::string folder;  // absolute; exists only once something is recorded
  std::string spool;   // absolute, or empty to let the recorder choose
  pid_t top = 0;       // the process that named the run, or that brought it to this host
  bool top_is_launcher = false;
  // Both are 0 in a container whose launcher is outside it, where `top` only stands in for that launcher.
  uint64_t top_birth = 0;
  uint64_t top_scope = 0;  // see pid_scope()
  Nanos started{};         // the Unix time when the command started, which tells it from others of this name
  bool may_reuse_name = false;          // an earlier run may still hold the name; see earlier_run.h
  bool came_from_another_host = false;  // this process is the first here, so no inherited pid means anything

  [[nodiscard]] bool top_is_running() const;
};

// A run with this process at its top.
Run start_run(const Settings& settings, const std::vector<std::string>& command);
// The run handed down to this process, unless its settings ask for another.
std::optional<Run> inherited_run(const Settings& settings);
// The run handed down to this process, else a new one. Sets what this process's children must inherit.
Run join_run(const Settings& settings, const std::vector<std::string>& command);
// Sets what the processes that `command` starts must inherit.
void hand_down_run(const Run& run, const Settings& settings, const std::vector<std::string>& command);
// The value for kRunVariable.
std::string describe_run(const Run& run, const Settings& settings);

// Whether a shell runs this process as one of its commands. A Python program's worker is no such command.
bool is_run_by_shell();

inline std::string recording_folder(const std::string& run_folder) { return run_folder + "/recording"; }
// Points `latest`, beside the run's folder, at it.
void mark_latest(const std::string& run_folder);

}  // namespace torchprof
