#include "launcher/doctor/trial.h"

#include <sys/wait.h>

#include "collector/base/environment.h"
#include "collector/base/host.h"
#include "collector/base/text.h"
#include "collector/config/settings.h"
#include "collector/reader/open_file.h"
#include "launcher/cli/installation.h"
#include "launcher/supervise/supervisor.h"
#include "report/io/subprocess.h"

extern "C" const char torchprof_doctor_program[];

namespace torchprof {
namespace {

constexpr std::chrono::minutes kTrialTimeout(5);

// Clears the variables that would make a trial part of the user's job. TORCHPROF_CUDA and TORCHPROF_SPOOL
// stay, because users set them to work around problems with the host.
void clear_job_variables() {
  std::vector<std::string> names;
  for (char** entry = environ; *entry != nullptr; ++entry) names.emplace_back(split(*entry, '=').front());
  for (const std::string& name : names) {
    const bool ours = name.starts_with(kSettingPrefix) || name.starts_with("_TORCHPROF_");
    const bool sets_rank = name.ends_with("RANK") || name.starts_with("SLURM_");
    if ((ours || sets_rank) && name != "TORCHPROF_CUDA" && name != "TORCHPROF_SPOOL") set_variable(name, "");
  }
}

std::string failure_of(Subprocess& trial) {
  const int status = trial.wait();
  if (trial.timed_out()) return "timed out after " + std::to_string(kTrialTimeout.count()) + " minutes";
  if (WIFEXITED(status))
    return WEXITSTATUS(status) == 0 ? "" : "exit status " + std::to_string(WEXITSTATUS(status));
  return "killed by " + signal_name(WTERMSIG(status));
}

}  // namespace

std::string Trial::fact(std::string_view name) const {
  const std::string start = "torchprof-doctor " + std::string(name) + "=";
  for (const std::string_view line : split(output, '\n')) {
    if (line.starts_with(start)) return std::string(line.substr(start.size()));
  }
  return "";
}

std::string Trial::explanation() const {
  std::string last;
  for (const std::string_view line : split(output, '\n')) {
    if (!trim(line).empty() && !line.starts_with("torchprof-doctor ")) last = trim(line);
  }
  return failure.empty() || last.empty() ? failure + last : last + " (" + failure + ")";
}

Trials::Trials() { OpenFile(program(), O_WRONLY | O_CREAT).append(torchprof_doctor_program); }

std::string Trials::keep() {
  folder_.keep();
  return folder_.path();
}

Trial Trials::run(const std::string& name, const std::vector<std::string>& command,
                  const std::string& library) const {
  const std::string log_path = folder_.path() / (name + ".log");
  const auto execute = [&]() -> int {
    clear_job_variables();
    set_variable("LD_PRELOAD", with_library(variable("LD_PRELOAD"), library));
    set_variable("TORCHPROF_DIR", folder_.path().string());
    set_variable("TORCHPROF_RUN", name);
    set_variable("TORCHPROF_SCHEDULE", "all");
    set_variable("TORCHPROF_STEP", "doctor_step");
    set_variable("TORCHPROF_MEMORY", "on");
    set_variable("TORCHPROF_PUBLISH", "off");
    set_variable("TORCHPROF_QUIET", "on");
    exec_or_exit(command);
  };
  Subprocess trial(
      execute,
      {.output = ChildStream::kLog, .log_file = log_path, .timeout = kTrialTimeout, .dies_with_owner = true});
  return {folder_.path() / name, failure_of(trial), read_small_file(log_path)};
}

}  // namespace torchprof
