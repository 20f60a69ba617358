#include "shim/sampler/system_calls.h"

#include <sched.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <utility>

#include "collector/base/host.h"
#include "collector/base/text.h"
#include "shim/sampler/memory_copy.h"

namespace torchprof {
namespace {

constexpr long kCloseRange = 436;  // since Linux 5.9
constexpr unsigned kUnshareFirst = 2;

bool close_all_in_own_table() { return syscall(kCloseRange, 0U, ~0U, kUnshareFirst) == 0; }

bool can_read_memory() {
  const int original = 1;
  int copy = 0;
  return copy_memory(address_of(&original), &copy, sizeof copy) == 0 && copy == original;
}

// Returns the lines of the thread's status that describe its filters, or nothing if it has none.
std::string seccomp_state() {
  const std::string status = read_small_file("/proc/thread-self/status");
  std::string lines;
  for (const std::string_view line : split(status, '\n')) {
    if (line.starts_with("Seccomp") && !line.ends_with("\t0")) lines += line;
  }
  return status.empty() ? "unknown" : lines;
}

// `call` must not allocate, because the copy may have been made while another thread held a lock.
bool survives(void (*call)()) {
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  const auto child = static_cast<pid_t>(syscall(SYS_clone, 0, nullptr, nullptr, nullptr, nullptr));
  if (child == 0) {
    prctl(PR_SET_DUMPABLE, 0);
    call();
    _exit(0);
  }
  int status = 0;
  const bool ended = child > 0 && waitpid(child, &status, static_cast<int>(__WCLONE)) == child;
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  return ended && WIFEXITED(status);
}

AllowedCalls try_calls() {
  constexpr auto kRead = [] { can_read_memory(); };
  constexpr auto kLeave = [] { close_all_in_own_table() || syscall(SYS_unshare, CLONE_FILES) == 0; };
  const bool all = survives([] {
    can_read_memory();
    close_all_in_own_table() || syscall(SYS_unshare, CLONE_FILES) == 0;
    shorten_time_slice();
  });
  return {all || survives(kRead), all || survives(kLeave), all || survives(shorten_time_slice)};
}

}  // namespace

AllowedCalls find_allowed_calls() {
  // A forked child inherits the answer, unless a filter has been added since.
  static uint64_t tried_for = hash_text("");
  static AllowedCalls harmless{true, true, true};
  if (const uint64_t state = hash_text(seccomp_state()); std::exchange(tried_for, state) != state)
    harmless = try_calls();
  AllowedCalls allowed = harmless;
  allowed.read_memory = allowed.read_memory && can_read_memory();
  return allowed;
}

bool leave_descriptors() {
  if (close_all_in_own_table()) return true;
  const std::string folder = "/proc/self/task/" + std::to_string(syscall(SYS_gettid)) + "/fd";
  if (access(folder.c_str(), R_OK) != 0 || syscall(SYS_unshare, CLONE_FILES) != 0) return false;
  close(STDIN_FILENO);  // makes room for the listing, even if the table is full
  for (const std::string& name : names_in_folder(folder)) close(parse_number<int>(name).value_or(-1));
  return true;
}

void shorten_time_slice() {
  constexpr uint64_t kShortestSlice = 100'000;  // in nanoseconds
  struct {
    uint32_t size = 48;
    uint32_t policy = SCHED_OTHER;
    uint64_t flags = 0;
    int32_t nice = getpriority(PRIO_PROCESS, 0);
    uint32_t priority = 0;
    uint64_t runtime = kShortestSlice;
    uint64_t deadline = 0;
    uint64_t period = 0;
  } attributes;
  syscall(SYS_sched_setattr, 0, &attributes, 0);
}

}  // namespace torchprof
