#include "launcher/publish/store_client.h"

#include <fmt/format.h>

#include "collector/base/environment.h"
#include "collector/base/host.h"
#include "collector/base/text.h"
#include "collector/reader/open_file.h"

// Embedded by cmake/embed.cmake, with a zero byte at its end.
extern "C" const char torchprof_store_client_script[];

namespace torchprof {
namespace {

namespace fs = std::filesystem;
using std::chrono::seconds;

constexpr seconds kSdkLoadTimeout(60);
constexpr seconds kMinTimeLimit(30);
constexpr seconds kMaxTimeLimit(300);
constexpr uintmax_t kMinBytesPerSecond = 2 << 20;
constexpr int kNiceness = 10;

// Finds the Python that runs a program: the program itself, its #! line, python3 in its folder, or python3 on
// PATH. Links are not resolved, because a virtual environment's Python links to one without its packages.
std::string interpreter_of(const std::string& program) {
  if (is_python(program)) return program;
  const std::string path = program_path(program);
  const std::string text = read_small_file(path);
  if (!text.starts_with("#!")) return "python3";
  for (const std::string_view word : split(std::string_view(text).substr(2, text.find('\n') - 2), ' ')) {
    if (is_python(word)) return std::string(trim(word));
  }
  // Installers such as pip write a #!/bin/sh script if the path of Python is long or has a space.
  const std::string sibling = path_in(folder_of(path), "python3");
  return access(sibling.c_str(), X_OK) == 0 ? sibling : "python3";
}

Subprocess start_python(const std::string& python, const Destination& destination, const fs::path& scratch) {
  const fs::path script = scratch / "store_client.py";
  OpenFile(script, O_WRONLY | O_CREAT | O_TRUNC).append(torchprof_store_client_script);
  const auto prepare = [&] {
    std::ignore = nice(kNiceness);
    set_variable("LD_PRELOAD", "");
    set_variable("LD_LIBRARY_PATH", destination.libraries);
    // flytekit leaves a folder in TMPDIR each time that it is imported.
    set_variable("TMPDIR", scratch.string());
  };
  // The process dies with us so that a cancelled upload cannot overwrite the final one.
  return {
      python,
      {script, destination.sdk},
      {.interactive = true, .output = ChildStream::kLog, .dies_with_owner = true, .before_exec = prepare}};
}

}  // namespace

StoreClient::StoreClient(const Destination& destination, const fs::path& scratch)
    : python_(interpreter_of(destination.program)),
      process_(start_python(python_, destination, scratch)),
      time_limit_(kMinTimeLimit) {}

bool StoreClient::request(std::string_view operation, const std::string& uri, const fs::path& file) {
  if (!sdk_loaded_at_) {
    read_reply(system_time(CLOCK_MONOTONIC) + kSdkLoadTimeout,
               fmt::format("{} did not load its SDK in {} s", python_, kSdkLoadTimeout.count()));
    sdk_loaded_at_ = system_time(CLOCK_MONOTONIC);
  }
  if (operation != "fetch")
    time_limit_ =
        std::min<Nanos>(kMaxTimeLimit, time_limit_ + seconds(fs::file_size(file) / kMinBytesPerSecond));
  process_.write(fmt::format("{1}{0}{2}{0}{3}{0}", '\0', operation, uri, file.string()));
  const std::string reply = read_reply(
      *sdk_loaded_at_ + time_limit_,
      fmt::format("the store did not finish in {} s", std::chrono::floor<seconds>(time_limit_).count()));
  if (reply != "yes" && reply != "no") throw StoreRefusal(reply);
  return reply == "yes";
}

std::string StoreClient::read_reply(Nanos deadline, const std::string& timeout_message) {
  process_.set_deadline(deadline);
  std::string reply;
  for (std::string next; !(next = process_.read(1)).empty(); reply += next) {
    if (next[0] == '\0') return reply;
  }
  if (process_.timed_out()) throw std::runtime_error(timeout_message);
  const std::string error = process_.last_log_line();
  throw std::runtime_error(python_ + ": " + (error.empty() ? "exited without an error message" : error));
}

}  // namespace torchprof
