// Where a process's samples go. A process that only imports torch should leave no file, so samples wait in
// memory until the process has a recording, or has run for a while without an operator.
#pragma once

#include <variant>

#include "collector/sampling/sample_log.h"

namespace torchprof {

class SampleOutput {
 public:
  SampleOutput(ClockKind clock, const Anchor& origin) : clock_(clock), origin_(origin) {}

  // Call before each round of samples. `previous` is the end of the previous round. `time_outside_imports` is
  // how long the process has been sampled, less its imports. Returns false once the file has been refused.
  bool begin_round(Ticks previous, const ClockLine& line, Nanos time_outside_imports);

  struct ThreadEnded {
    int32_t tid = 0;
  };
  using Item = std::variant<ThreadSample, GarbageCollection, CpuRecord, ThreadEnded, std::string>;
  void add(const Item& item);  // a string is a notice

  void flush();
  void seal(int exit_status);
  void leave_to_parent() { log_.pool().file().unmap(); }

  StackTree& stacks() { return stacks_; }

 private:
  bool open();

  ClockKind clock_;
  Anchor origin_;
  StackTree stacks_;
  SampleLog log_{stacks_};
  bool is_open_ = false;
  std::vector<Item> waiting_;
  Ticks anchored_{};
};

}  // namespace torchprof
