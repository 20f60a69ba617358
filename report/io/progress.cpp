#include "report/io/progress.h"

#include <fmt/format.h>
#include <unistd.h>

#include "collector/base/text.h"

namespace torchprof {
namespace {

using namespace std::chrono_literals;
constexpr const char* kClearLine = "\r\x1b[K";

}  // namespace

Progress::Progress(bool enabled)
    : on_terminal_(enabled && isatty(STDERR_FILENO) != 0),
      next_update_(system_time(CLOCK_MONOTONIC) + 300ms) {}

Progress::~Progress() {
  if (shown_) fputs(kClearLine, stderr);
}

void Progress::begin(std::string task, uint64_t total) {
  task_ = std::move(task);
  total_ = total;
  done_ = 0;
  show();
}

void Progress::show() {
  const Nanos now = system_time(CLOCK_MONOTONIC);
  if (!on_terminal_ || now < next_update_) return;
  next_update_ = now + 100ms;
  shown_ = true;
  const std::string share =
      total_ == 0 ? "..." : fmt::format(" {}%", std::min<uint64_t>(100 * done_ / total_, 100));
  fputs(fmt::format("{}torchprof: {}{}", kClearLine, printable(task_), share).c_str(), stderr);
}

}  // namespace torchprof
