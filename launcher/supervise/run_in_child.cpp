#include "launcher/supervise/run_in_child.h"

#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

namespace torchprof {

int run_in_child(const std::function<int()>& work, std::optional<Nanos> patience) {
  sigset_t awaited;
  sigemptyset(&awaited);
  for (const int signal : {SIGINT, SIGTERM}) sigaddset(&awaited, signal);
  // Those already pending were meant for the job.
  for (const timespec at_once{}; sigtimedwait(&awaited, nullptr, &at_once) > 0;) {
  }
  sigaddset(&awaited, SIGCHLD);
  const pid_t child = fork();
  if (child == 0) _exit(work());
  const Nanos start = system_time(CLOCK_MONOTONIC);
  int status = -1;
  while (child > 0 && waitpid(child, &status, WNOHANG) == 0) {
    const timespec second{1, 0};
    const int signal = sigtimedwait(&awaited, nullptr, &second);
    if (signal == SIGINT || signal == SIGTERM ||
        (patience && system_time(CLOCK_MONOTONIC) - start > *patience))
      kill(child, SIGKILL);
  }
  return status;
}

}  // namespace torchprof
