#include "shim/process/standard_error.h"

#include <unistd.h>

#include <csignal>

#include "collector/base/errno_guard.h"
#include "collector/base/secrets.h"
#include "collector/base/text.h"
#include "shim/process/startup.h"

namespace torchprof {

bool standard_error_is_intact() {
  const struct stat& then = startup().standard_error;
  struct stat now {};
  return fstat(STDERR_FILENO, &now) == 0 && now.st_dev == then.st_dev && now.st_ino == then.st_ino;
}

void print_message(std::string_view line) {
  const ErrnoGuard guard;
  if (!standard_error_is_intact()) return;
  const std::string text = "torchprof: " + printable(mask_text(line)) + "\n";
  sigset_t caused;
  sigset_t before;
  sigemptyset(&caused);
  for (const int signal : {SIGPIPE, SIGXFSZ, SIGTTOU}) sigaddset(&caused, signal);
  pthread_sigmask(SIG_BLOCK, &caused, &before);
  if (write(STDERR_FILENO, text.data(), text.size()) < 0 && (errno == EPIPE || errno == EFBIG)) {
    const timespec at_once{};
    sigtimedwait(&caused, nullptr, &at_once);
  }
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
}

}  // namespace torchprof
