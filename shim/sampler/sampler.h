// Samples every Python thread of this process, from a thread of its own. It takes no lock that the program's
// threads take, except the allocator's, and sends them no signal. Each sample's time begins where the
// previous one's ends, so a thread's samples add up to its life even when the sampler runs late.
#pragma once

#include <map>
#include <random>

#include "shim/sampler/cpu_limits.h"
#include "shim/sampler/sample_output.h"
#include "shim/sampler/stack_reader.h"
#include "shim/sampler/thread_probe.h"

namespace torchprof {

// PyTorch's flag for anomaly detection. Null until LibTorch is attached.
inline constinit std::atomic<const bool*> anomaly_mode = nullptr;

class Sampler {
 public:
  Sampler(const Interpreter& interpreter, ClockKind clock, double samples_per_second);

  // A sampler outlives its threads, and each of them calls these first and last.
  void thread_begins(bool may_open_files) { may_open_files_ = may_open_files; }
  void thread_ends();

  // Samples every thread once. Returns how long to sleep, or nullopt if sampling cannot go on.
  std::optional<Nanos> take_round(bool is_last);

  SampleOutput& output() { return output_; }

 private:
  struct Thread {
    std::optional<ThreadProbe> probe;
    StackReader reader;
    std::optional<SampledStack> stack;
    bool has_run = false;
    bool seen = false;
  };

  void list_threads();
  void sample_threads(TickInterval time, Nanos length);
  uint8_t flags_of(const PythonThread& python_thread, Thread& thread, Nanos length);
  void read_cpu(Ticks now, const ClockLine& line);
  Nanos next_pause();

  Interpreter interpreter_;
  ClockKind clock_;
  Anchor origin_;
  Nanos period_;
  SampleOutput output_;
  CodeCache codes_{output_.stacks()};
  MemoryCopy list_memory_;
  std::vector<PythonThread> list_;
  std::map<pid_t, Thread> threads_;
  std::optional<CpuMeter> cpu_;
  bool may_open_files_ = false;
  bool waits_are_unseen_ = false;
  bool is_refused_ = false;

  Ticks previous_;
  Ticks cpu_read_;
  Ticks next_cpu_reading_{};
  Ticks codes_forgotten_{};
  Nanos pause_{};
  Nanos time_outside_imports_{};
  uint32_t rounds_ = 0;
  uint64_t waits_for_core_ = 0;
  bool began_to_starve_ = false;
  Nanos own_time_{};
  Nanos usual_cost_{};
  std::minstd_rand random_;
};

}  // namespace torchprof
