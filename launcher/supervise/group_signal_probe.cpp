#include "launcher/supervise/group_signal_probe.h"

#include <poll.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstring>

#include "collector/base/host.h"

namespace torchprof {
namespace {

// `pkill torchprof-run` must reach the launcher and not the witness.
void change_name() {
  prctl(PR_SET_NAME, "signal-witness");
  const size_t length = read_small_file("/proc/self/cmdline").size();
  if (length > 0) std::strncpy(program_invocation_name, "signal-witness", length - 1);
}

[[noreturn]] void answer_questions(int line) {
  change_name();
  for (int signal = 0; read(line, &signal, sizeof signal) == sizeof signal;) {
    sigset_t one;
    sigemptyset(&one);
    sigaddset(&one, signal);
    // A scheduler signals a job's processes one after another.
    const timespec moment{0, 20'000'000};
    const bool got = sigtimedwait(&one, nullptr, &moment) == signal;
    send(line, &got, sizeof got, MSG_NOSIGNAL);
  }
  _exit(0);
}

}  // namespace

GroupSignalProbe::GroupSignalProbe() {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) return;
  pid_ = fork();
  if (pid_ == 0) {
    close(ends[0]);
    close(STDERR_FILENO);
    answer_questions(ends[1]);
  }
  close(ends[1]);
  line_ = ends[0];
}

GroupSignalProbe::~GroupSignalProbe() {
  close(line_);
  // It may have been stopped. While it is our child, nobody else can have its pid.
  if (pid_ > 0 && waitpid(pid_, nullptr, WNOHANG) == 0 && kill(pid_, SIGKILL) == 0) waitpid(pid_, nullptr, 0);
}

bool GroupSignalProbe::also_got(int signal) const {
  bool got = false;
  while (recv(line_, &got, sizeof got, MSG_DONTWAIT) > 0) {  // answers that came too late
  }
  pollfd answer{line_, POLLIN, 0};
  return send(line_, &signal, sizeof signal, MSG_NOSIGNAL) > 0 && poll(&answer, 1, 2000) > 0 &&
         read(line_, &got, sizeof got) > 0 && got;
}

}  // namespace torchprof
