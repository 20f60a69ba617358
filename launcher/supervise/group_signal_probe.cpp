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

// `pkill torchprof-run` must reach only the launcher, so the probe process takes another name.
void change_name() {
  prctl(PR_SET_NAME, "signal-probe");
  const size_t length = read_small_file("/proc/self/cmdline").size();
  if (length > 0) std::strncpy(program_invocation_name, "signal-probe", length - 1);
}

[[noreturn]] void serve_queries(int socket) {
  change_name();
  for (int signal = 0; read(socket, &signal, sizeof signal) == sizeof signal;) {
    sigset_t one;
    sigemptyset(&one);
    sigaddset(&one, signal);
    // A scheduler signals a job's processes one after another, so the signal may arrive slightly later here.
    const timespec grace_period{0, 20'000'000};
    const bool received = sigtimedwait(&one, nullptr, &grace_period) == signal;
    send(socket, &received, sizeof received, MSG_NOSIGNAL);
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
    serve_queries(ends[1]);
  }
  close(ends[1]);
  socket_ = ends[0];
}

GroupSignalProbe::~GroupSignalProbe() {
  close(socket_);
  // The probe is killed in case it has been stopped. Until we reap it, no other process can have its pid.
  if (pid_ > 0 && waitpid(pid_, nullptr, WNOHANG) == 0 && kill(pid_, SIGKILL) == 0) waitpid(pid_, nullptr, 0);
}

bool GroupSignalProbe::also_received(int signal) const {
  bool received = false;
  while (recv(socket_, &received, sizeof received, MSG_DONTWAIT) >
         0) {  // discards late replies to earlier queries
  }
  pollfd reply{socket_, POLLIN, 0};
  return send(socket_, &signal, sizeof signal, MSG_NOSIGNAL) > 0 && poll(&reply, 1, 2000) > 0 &&
         read(socket_, &received, sizeof received) > 0 && received;
}

}  // namespace torchprof
