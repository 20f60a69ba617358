#include "launcher/publish/store_client.h"

#include <fmt/format.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <csignal>

#include "collector/base/environment.h"
#include "collector/base/host.h"
#include "collector/base/text.h"
#include "collector/reader/open_file.h"
#include "launcher/publish/interpreter.h"

// From cmake/embed.cmake. It ends in a zero byte.
extern "C" const char torchprof_store_client_script[];

namespace torchprof {
namespace {

namespace fs = std::filesystem;
using std::chrono::seconds;

constexpr seconds kPatienceForSdk(60);
constexpr seconds kMinAllowance(30);
constexpr seconds kMaxAllowance(300);
constexpr uintmax_t kSlowestBytesPerSecond = 2 << 20;
constexpr int kNiceness = 10;

[[noreturn]] void become_python(const std::string& python, const Destination& destination,
                                const fs::path& script, int line, const OpenFile& log) {
  dup2(log.descriptor(), STDOUT_FILENO);
  dup2(log.descriptor(), STDERR_FILENO);
  dup2(line, STDIN_FILENO);
  std::ignore = nice(kNiceness);
  set_variable("LD_PRELOAD", "");
  set_variable("LD_LIBRARY_PATH", destination.libraries);
  // flytekit leaves a folder there each time that it is imported.
  set_variable("TMPDIR", script.parent_path().string());
  execlp(python.c_str(), python.c_str(), script.c_str(), destination.sdk.c_str(), nullptr);
  fputs(error_text(errno).c_str(), stderr);
  _exit(127);
}

std::string last_line(const fs::path& log) {
  const std::string text(trim(read_small_file(log)));
  return text.empty() ? "it ended without a word" : text.substr(text.rfind('\n') + 1);
}

}  // namespace

StoreClient::StoreClient(const Destination& destination, const fs::path& scratch)
    : python_(interpreter_of(destination.program)), log_(scratch / "log"), allowance_(kMinAllowance) {
  const fs::path script = scratch / "courier.py";
  OpenFile(script, O_WRONLY | O_CREAT | O_TRUNC).append(torchprof_store_client_script);
  const OpenFile log(log_, O_WRONLY | O_CREAT | O_TRUNC);
  std::array<int, 2> ends{-1, -1};
  const pid_t parent = getpid();
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) == 0) pid_ = fork();
  if (pid_ == 0) {
    // A cancelled upload must not land after the final one.
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != parent) _exit(1);
    become_python(python_, destination, script, ends[1], log);
  }
  const int error = errno;
  close(ends[1]);
  line_ = ends[0];
  if (pid_ > 0) return;
  close(line_);
  throw std::runtime_error(fmt::format("cannot start {}: {}", python_, error_text(error)));
}

StoreClient::~StoreClient() {
  kill(pid_, SIGKILL);
  waitpid(pid_, nullptr, 0);
  close(line_);
}

bool StoreClient::ask(std::string_view request, const std::string& uri, const fs::path& file) {
  if (!ready_) {
    hear(system_time(CLOCK_MONOTONIC) + kPatienceForSdk,
         fmt::format("{} did not load its SDK in {} s", python_, kPatienceForSdk.count()));
    ready_ = system_time(CLOCK_MONOTONIC);
  }
  if (request != "fetch")
    allowance_ =
        std::min<Nanos>(kMaxAllowance, allowance_ + seconds(fs::file_size(file) / kSlowestBytesPerSecond));
  const std::string words = fmt::format("{1}{0}{2}{0}{3}{0}", '\0', request, uri, file.string());
  send(line_, words.data(), words.size(), MSG_NOSIGNAL);
  const std::string answer =
      hear(*ready_ + allowance_,
           fmt::format("the store did not finish in {} s", std::chrono::floor<seconds>(allowance_).count()));
  if (answer != "yes" && answer != "no") throw StoreRefusal(answer);
  return answer == "yes";
}

std::string StoreClient::hear(Nanos deadline, const std::string& if_late) {
  std::string answer;
  while (true) {
    const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - system_time(CLOCK_MONOTONIC));
    if (left.count() <= 0) throw std::runtime_error(if_late);
    pollfd waiting{line_, POLLIN, 0};
    if (poll(&waiting, 1, static_cast<int>(left.count())) <= 0) continue;
    char next = 0;
    if (read(line_, &next, 1) != 1) throw std::runtime_error(python_ + ": " + last_line(log_));
    if (next == '\0') return answer;
    answer += next;
  }
}

}  // namespace torchprof
