#include "shim/sampler/thread_probe.h"

#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "collector/base/text.h"

namespace torchprof {
namespace {

using enum ThreadState;
using Line = std::array<char, 256>;

constexpr std::chrono::milliseconds kMaxUnassignedWait(200);

// The kernel's id for the clock of a thread's CPU time.
clockid_t cpu_clock_of(pid_t tid) { return static_cast<clockid_t>(~static_cast<unsigned>(tid) << 3 | 6); }

int open_file_of(pid_t tid, const char* name) {
  return open(("/proc/self/task/" + std::to_string(tid) + "/" + name).c_str(), O_RDONLY | O_CLOEXEC);
}

std::string_view read_line(int file, Line& line) {
  const ssize_t size = file < 0 ? 0 : pread(file, line.data(), line.size() - 1, 0);
  return trim({line.data(), static_cast<size_t>(std::max<ssize_t>(size, 0))});
}

// A blocked thread's line has the number of its system call, and then the arguments in hexadecimal.
Address futex_in(std::string_view line) {
  static const std::string& start = *new std::string(std::to_string(SYS_futex) + " 0x");
  Address futex = 0;
  if (line.starts_with(start))
    std::from_chars(line.data() + start.size(), line.data() + line.size(), futex, 16);
  return futex;
}

}  // namespace

ThreadProbe::ThreadProbe(pid_t tid, bool may_open_files) : clock_(cpu_clock_of(tid)) {
  if (!may_open_files) return;
  system_call_ = open_file_of(tid, "syscall");
  schedule_ = open_file_of(tid, "schedstat");
}

ThreadProbe::~ThreadProbe() {
  for (const int file : {system_call_, schedule_}) {
    if (file >= 0) close(file);
  }
}

bool ThreadProbe::has_run() {
  const Nanos used = system_time(clock_);
  const Nanos before = std::exchange(used_, used);
  newly_used_ = before < Nanos() ? Nanos::max() / 4 : used - before;
  return used != before;
}

ThreadState ThreadProbe::state(Nanos elapsed, bool is_late, const Interpreter& interpreter) {
  if (newly_used_ == Nanos() && state_ == kBlocked) return state_;
  Line line{};
  const std::string_view call = read_line(system_call_, line);
  if (call.empty()) return state_ = newly_used_ * 2 >= elapsed ? kRunning : kBlocked;
  if (call == "running") return state_ = state_when_runnable(elapsed, is_late);
  return state_ = interpreter.is_gil(futex_in(call)) ? kWaitingForGil : kBlocked;
}

// The kernel does not say whether a runnable thread has a core, and the sampler itself may have taken that
// core. So runnable samples are divided in proportion to the thread's total wait, which the kernel does
// count.
ThreadState ThreadProbe::state_when_runnable(Nanos elapsed, bool is_late) {
  Line line{};
  const bool was_runnable = state_ == kRunning || state_ == kWaitingForCore;
  if (const std::optional<ScheduleTimes> times = parse_schedstat(read_line(schedule_, line))) {
    const Nanos waited = times->waited - std::exchange(waited_, times->waited).value_or(times->waited);
    unassigned_wait_ = std::min<Nanos>(unassigned_wait_ + waited, kMaxUnassignedWait);
  }
  // A wait is counted only once it ends, and time that a hypervisor takes is not counted at all.
  const bool stood_still = was_runnable && (newly_used_ == Nanos() || (is_late && newly_used_ * 2 < elapsed));
  if (!stood_still && unassigned_wait_ * 2 < elapsed) return kRunning;
  unassigned_wait_ = std::max<Nanos>(unassigned_wait_ - elapsed, -kMaxUnassignedWait);
  return kWaitingForCore;
}

std::optional<ScheduleTimes> parse_schedstat(std::string_view text) {
  const std::vector<std::string_view> fields = split(text, ' ');
  const auto used = fields.size() > 1 ? parse_number<int64_t>(fields[0]) : std::nullopt;
  const auto waited = used ? parse_number<int64_t>(fields[1]) : std::nullopt;
  return waited ? std::optional(ScheduleTimes{Nanos(*used), Nanos(*waited)}) : std::nullopt;
}

}  // namespace torchprof
