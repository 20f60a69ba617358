// Determines which run a process belongs to. One command is one run. Its first process, the top process,
// names the run and passes it to its children in the environment, so unrelated commands never share a folder.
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
  std::string spool;   // absolute, or empty to choose automatically; see spool.h
  pid_t top = 0;       // the process that named the run, or the run's first process on this host
  bool top_is_launcher = false;
  // The next two are 0 in a container whose launcher is outside it, where `top` only represents the launcher.
  uint64_t top_birth = 0;
  uint64_t top_scope = 0;       // see pid_scope()
  Nanos started{};              // the command's start in Unix time, which distinguishes runs of the same name
  bool may_reuse_name = false;  // an earlier run may still hold the name; see earlier_run.h
  bool came_from_another_host = false;  // this is the run's first process here, so inherited pids are invalid

  [[nodiscard]] bool top_is_running() const;
};

// Starts a new run, with this process as its top process.
Run start_run(const Settings& settings, const std::vector<std::string>& command);
// Returns the run inherited through the environment, unless this process's settings ask for a different run.
std::optional<Run> inherited_run(const Settings& settings);
// Returns the inherited run, or else a new one, and sets the variables that child processes must inherit.
Run join_run(const Settings& settings, const std::vector<std::string>& command);
// Sets the environment variables that pass the run to the processes that `command` starts.
void hand_down_run(const Run& run, const Settings& settings, const std::vector<std::string>& command);
std::string describe_run(const Run& run, const Settings& settings);  // the value for kRunVariable

// Whether a shell started this process as a command. False for a worker that a Python program started.
bool is_run_by_shell();

inline std::string recording_folder(const std::string& run_folder) { return run_folder + "/recording"; }
// Points the `latest` symlink, in the parent of the run's folder, at this run.
void mark_latest(const std::string& run_folder);

}  // namespace torchprof
