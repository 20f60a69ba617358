#include "launcher/commands/serve.h"

#include <fmt/format.h>
#include <pwd.h>

#include <csignal>

#include "launcher/cli/messages.h"
#include "launcher/serve/web_server.h"

namespace torchprof {
namespace {

std::string shell_word(const std::string& text) {
  const auto plain = [](unsigned char c) { return isalnum(c) != 0 || strchr("@%_+=:,./-", c) != nullptr; };
  if (std::ranges::all_of(text, plain)) return text;
  // $'...' is for the bytes that a terminal must not be sent.
  const bool spelt_out = printable(text) != text;
  std::string word = spelt_out ? "$'" : "'";
  for (const char c : text) {
    if (spelt_out && (c < ' ' || c > '~' || c == '\\' || c == '\'')) {
      word += fmt::format("\\x{:02x}", static_cast<uint8_t>(c));
    } else {
      word += c == '\'' ? R"('\'')" : std::string(1, c);
    }
  }
  return word + "'";
}

std::string this_login() {
  const passwd* user = getpwuid(geteuid());
  return (user == nullptr ? "" : std::string(user->pw_name) + "@") + host_name();
}

// A signal that we were started ignoring, as under nohup, stays ignored.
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
      server.port(), printable(report.context()), shell_word(this_login()), shell_word(report.traces()));
  fflush(stdout);
  int signal = 0;
  sigwait(&stopping, &signal);
  // A second one does not wait for a rendering to end.
  pthread_sigmask(SIG_UNBLOCK, &stopping, nullptr);
  server.close();
}

}  // namespace torchprof
