#include "launcher/supervise/supervisor.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include <csignal>
#include <system_error>
#include <tuple>

#include "collector/base/host.h"
#include "collector/config/renderer_protocol.h"
#include "launcher/cli/messages.h"
#include "launcher/supervise/group_signal_probe.h"

namespace torchprof {
namespace {

int try_to_execute(const std::vector<std::string>& command) {
  std::vector<char*> words;
  words.reserve(command.size() + 1);
  for (const std::string& word : command) words.push_back(const_cast<char*>(word.c_str()));
  words.push_back(nullptr);
  execvp(words[0], words.data());
  const int error = errno;
  const bool searched = error == ENOENT && command[0].find('/') == std::string::npos;
  const std::string hint = command[0].ends_with(".py") ? " (is `python` missing before it?)" : "";
  complain(command[0] + ": " + (searched ? "command not found" : error_text(error)) + hint);
  return error == ENOENT ? 127 : 126;
}

// Drops our copies of inherited descriptors, so that when the program closes a pipe, the other end sees it.
void release_inherited_descriptors() {
  const int dev_null = open("/dev/null", O_RDWR | O_CLOEXEC);
  for (const std::string& name : names_in_folder("/proc/self/fd")) {
    const int descriptor = parse_number<int>(name).value_or(STDERR_FILENO);
    if (descriptor != STDERR_FILENO && fcntl(descriptor, F_GETFD) == 0) dup2(dev_null, descriptor);
  }
}

void take_default_action(int signal) {
  sigset_t one;
  sigemptyset(&one);
  sigaddset(&one, signal);
  kill(getpid(), signal);
  sigprocmask(SIG_UNBLOCK, &one, nullptr);
  sigprocmask(SIG_BLOCK, &one, nullptr);
}

int forward_signals_until_exit(pid_t program, const sigset_t& all, BackgroundReports* reports) {
  const GroupSignalProbe probe;
  while (true) {
    int status = 0;
    // As PID 1 we also inherit the job's orphans.
    for (pid_t ended = 0; (ended = waitpid(-1, &status, WNOHANG)) > 0;) {
      if (ended == program) return status;
      if (reports != nullptr) reports->child_ended(ended);
    }
    siginfo_t details{};
    const int signal = sigwaitinfo(&all, &details);
    if (signal < 0 || signal == SIGCHLD) continue;
    if (signal == kReportSignal && details.si_code == SI_QUEUE && details.si_int == kReportRequest) {
      if (reports != nullptr) reports->request();
      continue;
    }
    if (!probe.also_received(signal) || getpgid(program) != getpgrp()) kill(program, signal);
    if (signal == SIGTSTP || signal == SIGTTIN || signal == SIGTTOU) take_default_action(signal);
  }
}

}  // namespace

void exec_or_exit(const std::vector<std::string>& command) { _exit(try_to_execute(command)); }

ProgramExit supervise(const std::vector<std::string>& command, BackgroundReports* reports) {
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  sigprocmask(SIG_SETMASK, &all, &before);
  const auto sigchld_handler = std::signal(SIGCHLD, SIG_DFL);
  const pid_t launcher = getpid();
  std::array<int, 2> exec_failed{};
  const pid_t program = pipe2(exec_failed.data(), O_CLOEXEC) == 0 ? fork() : -1;
  if (program < 0) throw std::system_error(errno, std::generic_category(), "cannot start the program");
  if (program == 0) {
    // The launcher cannot forward SIGKILL, so the kernel is asked to kill the program if the launcher dies.
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != launcher) raise(SIGKILL);
    std::signal(SIGCHLD, sigchld_handler);
    sigprocmask(SIG_SETMASK, &before, nullptr);
    const int status = try_to_execute(command);
    std::ignore = write(exec_failed[1], "!", 1);
    _exit(status);
  }
  close(exec_failed[1]);
  char byte = 0;
  const bool started = read(exec_failed[0], &byte, 1) == 0;
  close(exec_failed[0]);
  release_inherited_descriptors();
  return {program, forward_signals_until_exit(program, all, reports), started};
}

void exit_like_program(const ProgramExit& program_exit) {
  if (!WIFSIGNALED(program_exit.wait_status)) _exit(WEXITSTATUS(program_exit.wait_status));
  const int signal = WTERMSIG(program_exit.wait_status);
  // A core dump of the launcher would overwrite the program's core dump.
  prctl(PR_SET_DUMPABLE, 0);
  std::signal(signal, SIG_DFL);
  take_default_action(signal);
  _exit(128 + signal);  // reached only as PID 1, which the signal does not kill
}

}  // namespace torchprof
