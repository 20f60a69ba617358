#include "collector/run.h"

#include <sys/stat.h>
#include <unistd.h>

#include <cstdio>

#include "collector/clock.h"
#include "collector/environment.h"
#include "collector/host.h"
#include "collector/secrets.h"
#include "collector/text.h"

namespace torchprof {
namespace {

// A name that all of a scheduler's processes work out alike, on every node.
std::string scheduled_name() {
  // Users pick and reuse ids such as "1"; only a generated UUID is known to be unique.
  const std::string torchrun(variable("TORCHELASTIC_RUN_ID"));
  const std::string job(variable("SLURM_JOB_ID"));
  const std::string step(variable("SLURM_STEP_ID"));
  // A step of one task, or with a terminal, may be a shell that runs many commands.
  const bool many_tasks = parse_number<int>(variable("SLURM_STEP_NUM_TASKS")).value_or(1) > 1;
  if (!job.empty() && !step.empty() && many_tasks && variable("SLURM_PTY_PORT").empty()) {
    const std::string restart(variable("SLURM_RESTART_COUNT"));
    return file_name_part("slurm-" + job + "." + step + (restart.empty() ? "" : "-restart" + restart));
  }
  if (torchrun.size() == 36 && std::ranges::count(torchrun, '-') == 4)
    return file_name_part("torchrun-" + torchrun);
  return {};
}

// The script or module for an interpreter, else the program.
std::string program_name(const std::vector<std::string>& command) {
  std::string_view name = base_name(command.front());
  for (size_t i = command.size() - 1; i > 0; --i) {
    if (command[i].ends_with(".py") || command[i].ends_with(".sh")) {
      name = base_name(command[i]);
      name.remove_suffix(3);
    } else if (i == 2 && command[1] == "-m") {
      name = command[i];
    }
  }
  return file_name_part(std::string(name.substr(0, 40)));
}

// In UTC: asking for the local time would make libc settle on a time zone before the program has chosen one.
std::string made_up_name(const std::vector<std::string>& command) {
  using namespace std::chrono;
  const Nanos now = system_time(CLOCK_REALTIME);
  const year_month_day date{sys_days(floor<days>(now))};
  const hh_mm_ss time{floor<seconds>(now) % days(1)};
  const auto day = int{date.year()} * 10000U + unsigned{date.month()} * 100 + unsigned{date.day()};
  const auto second = time.hours().count() * 10000 + time.minutes().count() * 100 + time.seconds().count();
  // Containers that share a folder often have the same pid, and start in the same second.
  const std::string salt =
      hexadecimal(hash_text(host_name(), static_cast<uint64_t>(now.count()))).substr(0, 4);
  return std::to_string(day) + "-" + std::to_string(1000000 + second).substr(1) + "-" +
         program_name(mask_words(command)) + "-" + std::to_string(getpid()) + "-" + salt;
}

// A process that changes these for its child asks for another run.
std::string fingerprint(const Settings& settings) {
  return hexadecimal(hash_text(settings.dir + '\n' + settings.run + '\n' + settings.spool));
}

enum class Role { kCommand, kShellForCommands, kInteractiveShell };

// A shell that runs a script file is one command. Any other shell only runs commands, each its own run.
Role role_of(const std::vector<std::string>& command) {
  constexpr auto kShells =
      std::to_array<std::string_view>({"sh", "bash", "dash", "zsh", "ksh", "ash", "fish", "csh", "tcsh"});
  std::string_view program = base_name(command.front());
  if (program.starts_with('-')) program.remove_prefix(1);
  if (std::ranges::find(kShells, program) == kShells.end()) return Role::kCommand;
  for (size_t i = 1; i < command.size(); ++i) {
    const std::string& word = command[i];
    if (!word.starts_with('-') && !word.starts_with('+')) return Role::kCommand;
    const bool letters = !word.starts_with("--");
    if (letters && word.find('c') != std::string::npos) return Role::kShellForCommands;
    if (letters && word.find('i') != std::string::npos) return Role::kInteractiveShell;
    if ((letters && word.ends_with('o')) || word == "--rcfile" || word == "--init-file") ++i;
  }
  return isatty(STDIN_FILENO) != 0 ? Role::kInteractiveShell : Role::kShellForCommands;
}

}  // namespace

Run start_run(const Settings& settings, const std::vector<std::string>& command) {
  std::string name = settings.run.empty() ? scheduled_name() : settings.run;
  if (name.empty()) name = made_up_name(command);
  std::string folder = absolute_path(settings.dir);
  if (!folder.ends_with('/')) folder += '/';
  return {folder + name, settings.spool.empty() ? "" : absolute_path(settings.spool), getpid(), false};
}

std::optional<Run> inherited_run(const Settings& settings) {
  const std::string_view text = variable(kRunVariable);
  const auto fields = split(text, ':');
  if (fields.size() < 5 || fields[0] != fingerprint(settings)) return std::nullopt;
  const std::string_view paths = text.substr(static_cast<size_t>(fields[4].data() - text.data()));
  const size_t length = parse_number<size_t>(fields[3]).value_or(0);
  if (length == 0 || length > paths.size()) return std::nullopt;
  return Run{std::string(paths.substr(0, length)), std::string(paths.substr(length)),
             parse_number<pid_t>(fields[1]).value_or(0), fields[2] == "launcher"};
}

Run join_run(const Settings& settings, const std::vector<std::string>& command) {
  const Role role = role_of(command);
  const std::optional<Run> inherited = inherited_run(settings);
  // An interactive shell may sit under a long-lived process, such as tmux or sshd, that named a run.
  if (inherited && (inherited->top_is_launcher || role != Role::kInteractiveShell)) return *inherited;
  Run run = start_run(settings, command);
  set_variable(kRunVariable, role == Role::kCommand ? describe_run(run, settings) : "");
  return run;
}

std::string describe_run(const Run& run, const Settings& settings) {
  return fingerprint(settings) + ":" + std::to_string(run.top) +
         (run.top_is_launcher ? ":launcher:" : ":program:") + std::to_string(run.folder.size()) + ":" +
         run.folder + run.spool;
}

void mark_latest(const std::string& run_folder) {
  const std::string latest = std::string(folder_of(run_folder)) + "/latest";
  const std::string draft = run_folder + "/.latest-" + host_name() + "-" + std::to_string(getpid());
  struct stat existing {};
  if (lstat(latest.c_str(), &existing) == 0 && !S_ISLNK(existing.st_mode)) return;
  if (symlink(std::string(base_name(run_folder)).c_str(), draft.c_str()) != 0) return;
  if (rename(draft.c_str(), latest.c_str()) != 0) unlink(draft.c_str());
}

}  // namespace torchprof
