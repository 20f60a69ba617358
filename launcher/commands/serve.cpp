#include <fmt/format.h>
#include <pwd.h>

#include <csignal>

#include "launcher/cli/messages.h"
#include "launcher/commands/commands.h"
#include "launcher/serve/web_server.h"

namespace torchprof {
namespace {

std::string shell_quoted(const std::string& text) {
  const auto plain = [](unsigned char c) { return isalnum(c) != 0 || strchr("@%_+=:,./-", c) != nullptr; };
  if (std::ranges::all_of(text, plain)) return text;
  // Bytes that must not be sent to a terminal are written as escapes, which needs $'...' quoting.
  const bool needs_escapes = printable(text) != text;
  std::string word = needs_escapes ? "$'" : "'";
  for (const char c : text) {
    if (needs_escapes && (c < ' ' || c > '~' || c == '\\' || c == '\'')) {
      word += fmt::format("\\x{:02x}", static_cast<uint8_t>(c));
    } else {
      word += c == '\'' ? R"('\'')" : std::string(1, c);
    }
  }
  return word + "'";
}

std::string user_at_host() {
  const passwd* user = getpwuid(geteuid());
  return (user == nullptr ? "" : std::string(user->pw_name) + "@") + host_name();
}

// A signal that was ignored when this process started, as SIGHUP is under nohup, stays ignored.
sigset_t stopping_signals() {
  sigset_t signals;
  sigemptyset(&signals);
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) {
    struct sigaction action {};
    sigaction(signal, nullptr, &action);
    if (action.sa_handler != SIG_IGN) sigaddset(&signals, signal);
  }
  return signals;
}

}  // namespace

void serve(const ServeOptions& options) {
  WebServer server(options.port);
  LiveReport report(options.paths);
  const sigset_t stopping = stopping_signals();
  pthread_sigmask(SIG_BLOCK, &stopping, nullptr);
  report.start();
  server.open(report);
  fmt::print(
      "Serving {1} until Ctrl-C.\n"
      "  Open:                  http://127.0.0.1:{0}/\n"
      "  From another machine:  ssh -N -L {0}:127.0.0.1:{0} {2}\n"
      "  TensorBoard:           tensorboard --logdir {3}\n",
      server.port(), printable(report.input_path()), shell_quoted(user_at_host()),
      shell_quoted(report.traces()));
  fflush(stdout);
  int signal = 0;
  sigwait(&stopping, &signal);
  // A second signal kills the process at once, without waiting for a report that is being rendered.
  pthread_sigmask(SIG_UNBLOCK, &stopping, nullptr);
  server.close();
}

}  // namespace torchprof
