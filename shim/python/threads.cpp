#include "shim/python/threads.h"

#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <utility>

#include "collector/base/errno_guard.h"
#include "collector/base/host.h"
#include "shim/python/api.h"

namespace torchprof {
namespace {

constinit std::array<std::atomic<pid_t>, 256> threads{};
constinit std::atomic<size_t> next_slot = 0;
[[gnu::tls_model("initial-exec")]] thread_local bool seen;

pid_t this_thread() { return static_cast<pid_t>(syscall(SYS_gettid)); }

bool exists(pid_t thread) { return thread != 0 && syscall(SYS_tgkill, getpid(), thread, 0) == 0; }

bool is_running(pid_t thread) {
  const std::string path = "/proc/self/task/" + std::to_string(thread) + "/stat";
  return parse_process_status(read_small_file(path)).state == 'R';
}

}  // namespace

void track_python_thread() {
  const Python* py = python();
  if (std::exchange(seen, true) || py == nullptr || py->Py_IsInitialized() == 0 ||
      py->PyGILState_GetThisThreadState() == nullptr) {
    return;
  }
  const ErrnoGuard guard;
  for (size_t tried = 0; tried < threads.size(); ++tried) {
    std::atomic<pid_t>& slot = threads[next_slot++ % threads.size()];
    if (pid_t holder = slot; !exists(holder) && slot.compare_exchange_strong(holder, this_thread())) return;
  }
}

bool other_python_thread_is_running() {
  return std::ranges::any_of(threads, [self = this_thread()](pid_t thread) {
    return thread != 0 && thread != self && is_running(thread);
  });
}

}  // namespace torchprof
