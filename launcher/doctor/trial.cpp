#include "launcher/doctor/trial.h"

#include <sys/prctl.h>
#include <sys/wait.h>

#include <csignal>

#include "collector/base/environment.h"
#include "collector/base/host.h"
#include "collector/base/text.h"
#include "collector/config/settings.h"
#include "collector/reader/open_file.h"
#include "launcher/cli/installation.h"
#include "launcher/supervise/supervisor.h"

extern "C" const char torchprof_doctor_program[];

namespace torchprof {
namespace {

constexpr unsigned kPatienceMinutes = 5;

// CUDA and SPOOL stay, since they are how a user works around the host.
void leave_the_users_job() {
  std::vector<std::string> names;
  for (char** entry = environ; *entry != nullptr; ++entry) names.emplace_back(split(*entry, '=').front());
  for (const std::string& name : names) {
    const bool ours = name.starts_with(kSettingPrefix) || name.starts_with("_TORCHPROF_");
    const bool places_a_rank = name.ends_with("RANK") || name.starts_with("SLURM_");
    if ((ours || places_a_rank) && name != "TORCHPROF_CUDA" && name != "TORCHPROF_SPOOL")
      set_variable(name, "");
  }
}

std::string failure_of(int status) {
  if (WIFEXITED(status))
    return WEXITSTATUS(status) == 0 ? "" : "exit status " + std::to_string(WEXITSTATUS(status));
  if (WTERMSIG(status) == SIGALRM) return "no end after " + std::to_string(kPatienceMinutes) + " minutes";
  return "killed by " + signal_name(WTERMSIG(status));
}

}  // namespace

std::string Trial::told(std::string_view name) const {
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
  const OpenFile log(log_path, O_WRONLY | O_CREAT | O_TRUNC);
  const OpenFile nothing("/dev/null", O_RDONLY);
  std::signal(SIGCHLD, SIG_DFL);
  const pid_t child = fork();
  if (child < 0) throw std::runtime_error("cannot start a process: " + error_text(errno));
  if (child == 0) {
    dup2(nothing.descriptor(), STDIN_FILENO);
    dup2(log.descriptor(), STDOUT_FILENO);
    dup2(log.descriptor(), STDERR_FILENO);
    leave_the_users_job();
    set_variable("LD_PRELOAD", with_library(variable("LD_PRELOAD"), library));
    set_variable("TORCHPROF_DIR", folder_.path().string());
    set_variable("TORCHPROF_RUN", name);
    set_variable("TORCHPROF_SCHEDULE", "all");
    set_variable("TORCHPROF_STEP", "doctor_step");
    set_variable("TORCHPROF_MEMORY", "on");
    set_variable("TORCHPROF_PUBLISH", "off");
    set_variable("TORCHPROF_QUIET", "on");
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    std::signal(SIGALRM, SIG_DFL);
    alarm(kPatienceMinutes * 60);  // it outlasts the exec
    become(command);
  }
  int status = 0;
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) {
  }
  return {folder_.path() / name, failure_of(status), read_small_file(log_path)};
}

}  // namespace torchprof
