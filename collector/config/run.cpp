#include "collector/config/run.h"

#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdio>

#include "collector/base/environment.h"
#include "collector/base/host.h"
#include "collector/base/text.h"
#include "collector/config/run_name.h"

namespace torchprof {
namespace {

// Open MPI passes only the variables that begin with OMPI_ to the ranks on other nodes.
constexpr std::string_view kOpenMpiRunVariable = "OMPI_TORCHPROF_RUN";

// Hashes DIR, RUN and SPOOL. A child that is started with different values begins a separate run.
std::string hash_of_run_settings(const Settings& settings) {
  return hexadecimal(hash_text(settings.dir + '\n' + settings.run + '\n' + settings.spool));
}

bool is_shell(std::string_view path) {
  constexpr auto kShells =
      std::to_array<std::string_view>({"sh", "bash", "dash", "zsh", "ksh", "ash", "fish", "csh", "tcsh"});
  std::string_view program = base_name(path);
  if (program.starts_with('-')) program.remove_prefix(1);
  return std::ranges::find(kShells, program) != kShells.end();
}

enum class ProcessKind { kCommand, kShellForCommands, kInteractiveShell };

// A shell that runs a script file is one run. Under any other shell, each command is a separate run.
ProcessKind kind_of(const std::vector<std::string>& command) {
  if (!is_shell(command.front())) return ProcessKind::kCommand;
  for (size_t i = 1; i < command.size(); ++i) {
    const std::string& word = command[i];
    if (!word.starts_with('-') && !word.starts_with('+')) return ProcessKind::kCommand;
    const bool letters = !word.starts_with("--");
    if (letters && word.find('c') != std::string::npos) return ProcessKind::kShellForCommands;
    if (letters && word.find('i') != std::string::npos) return ProcessKind::kInteractiveShell;
    if ((letters && word.ends_with('o')) || word == "--rcfile" || word == "--init-file") ++i;
  }
  return isatty(STDIN_FILENO) != 0 ? ProcessKind::kInteractiveShell : ProcessKind::kShellForCommands;
}

void become_top(Run& run) {
  run.top = getpid();
  run.top_is_launcher = false;
  run.top_birth = process_status(run.top).birth;
  run.top_scope = pid_scope();
}

}  // namespace

bool Run::top_is_running() const {
  return top_birth != 0 ? is_running(top, top_birth) : top > 0 && (kill(top, 0) == 0 || errno == EPERM);
}

Run start_run(const Settings& settings, const std::vector<std::string>& command) {
  const RunName name = name_run(settings, command);
  Run run{.folder = path_in(absolute_path(settings.dir), name.text),
          .spool = settings.spool.empty() ? "" : absolute_path(settings.spool),
          .started = system_time(CLOCK_REALTIME),
          .may_reuse_name = !name.unique};
  become_top(run);
  return run;
}

std::optional<Run> inherited_run(const Settings& settings) {
  std::string_view text = variable(kRunVariable);
  if (text.empty() && !variable("OMPI_COMM_WORLD_SIZE").empty()) text = variable(kOpenMpiRunVariable);
  const auto fields = split(text, ':');
  if (fields.size() < 9 || fields[0] != hash_of_run_settings(settings)) return std::nullopt;
  const auto number = [&](size_t field) { return parse_number<uint64_t>(fields[field]).value_or(0); };
  const std::string_view paths = text.substr(static_cast<size_t>(fields[8].data() - text.data()));
  const size_t length = number(7);
  if (length == 0 || length > paths.size()) return std::nullopt;
  return Run{.folder = std::string(paths.substr(0, length)),
             .spool = std::string(paths.substr(length)),
             .top = static_cast<pid_t>(number(1)),
             .top_is_launcher = fields[2] == "launcher",
             .top_birth = number(3),
             .top_scope = number(4),
             .started = Nanos(number(5)),
             .may_reuse_name = number(6) != 0};
}

Run join_run(const Settings& settings, const std::vector<std::string>& command) {
  const ProcessKind kind = kind_of(command);
  std::optional<Run> run = inherited_run(settings);
  // Each command in an interactive shell is a new run, even if tmux or sshd above the shell named one.
  if (run && !run->top_is_launcher && kind == ProcessKind::kInteractiveShell) run.reset();
  if (!run) {
    run = start_run(settings, command);
    if (kind != ProcessKind::kCommand) {
      set_variable(kRunVariable, "");
      return *run;
    }
  } else if (run->top_scope != 0 && run->top_scope != pid_scope()) {
    become_top(*run);
    run->came_from_another_host = true;
  }
  hand_down_run(*run, settings, command);
  return *run;
}

void hand_down_run(const Run& run, const Settings& settings, const std::vector<std::string>& command) {
  const std::string text = describe_run(run, settings);
  set_variable(kRunVariable, text);
  const std::string_view program = base_name(command.front());
  if (program.starts_with("mpirun") || program.starts_with("mpiexec"))
    set_variable(kOpenMpiRunVariable, text);
}

std::string describe_run(const Run& run, const Settings& settings) {
  const auto field = [](auto number) { return std::to_string(number) + ":"; };
  return hash_of_run_settings(settings) + ":" + field(run.top) +
         (run.top_is_launcher ? "launcher:" : "program:") + field(run.top_birth) + field(run.top_scope) +
         field(run.started.count()) + field(run.may_reuse_name ? 1 : 0) + field(run.folder.size()) +
         run.folder + run.spool;
}

bool is_run_by_shell() {
  // Look past wrappers such as `timeout` and `uv run`, which sit between a shell and its command.
  constexpr size_t kMaxAncestors = 4;
  for (const pid_t ancestor : ancestors(kMaxAncestors)) {
    const std::string program = command_line(ancestor).front();
    if (is_shell(program)) return true;
    if (base_name(program).starts_with("python")) return false;
  }
  return false;
}

void mark_latest(const std::string& run_folder) {
  const std::string latest = std::string(folder_of(run_folder)) + "/latest";
  const std::string temporary = run_folder + "/.latest-" + host_name() + "-" + std::to_string(getpid());
  struct stat existing {};
  if (lstat(latest.c_str(), &existing) == 0 && !S_ISLNK(existing.st_mode)) return;
  if (symlink(std::string(base_name(run_folder)).c_str(), temporary.c_str()) != 0) return;
  if (rename(temporary.c_str(), latest.c_str()) != 0) unlink(temporary.c_str());
}

}  // namespace torchprof
