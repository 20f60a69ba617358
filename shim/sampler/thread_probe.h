// Asks the kernel what one thread of this process is doing. A thread that has not run costs one system call.
#pragma once

#include <string_view>

#include "collector/recording/sample_records.h"
#include "shim/sampler/interpreter.h"

namespace torchprof {

class ThreadProbe {
 public:
  // Without `may_open_files`, only the thread's CPU time is known, so a thread either runs or is blocked.
  ThreadProbe(pid_t tid, bool may_open_files);
  ThreadProbe(const ThreadProbe&) = delete;
  ThreadProbe& operator=(const ThreadProbe&) = delete;
  ~ThreadProbe();

  // Whether the thread has run since the previous call. If not, it has the same stack as it had then.
  bool has_run();
  [[nodiscard]] bool has_exited() const { return used_ == Nanos(); }
  // Call after has_run(). `elapsed` is the time that this sample stands for. `is_late` says that the sampler
  // itself has been held up.
  ThreadState state(Nanos elapsed, bool is_late, const Interpreter& interpreter);
  [[nodiscard]] bool sees_waits() const { return system_call_ >= 0; }

 private:
  ThreadState state_when_runnable(Nanos elapsed, bool is_late);

  clockid_t clock_;
  int system_call_ = -1;  // descriptors of two files in /proc
  int schedule_ = -1;
  Nanos used_{-1};
  Nanos newly_used_{};
  std::optional<Nanos> waited_;
  Nanos unassigned_wait_{};
  ThreadState state_ = ThreadState::kRunning;
};

struct ScheduleTimes {
  Nanos used{};
  Nanos waited{};
};
std::optional<ScheduleTimes> parse_schedstat(std::string_view text);

}  // namespace torchprof
