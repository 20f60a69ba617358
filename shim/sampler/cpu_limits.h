// Measures how much CPU this process may use, and how much it wants: its cores, its cgroup's quota and
// throttling, its threads, and the processes that compete with it.
#pragma once

#include <sched.h>

#include <map>
#include <string>
#include <vector>

#include "collector/recording/sample_records.h"
#include "shim/sampler/thread_probe.h"

namespace torchprof {

class CpuMeter {
 public:
  // `top` is the job's first process on this host.
  explicit CpuMeter(pid_t top);

  // Describes the time since the previous call.
  CpuRecord read(TickInterval time, Nanos length);

 private:
  void add_threads(Nanos length, CpuRecord& reading);
  void add_quota(CpuRecord& reading);
  void add_rivals(const cpu_set_t& cores, CpuRecord& reading) const;

  pid_t top_;
  std::vector<std::string> cgroups_;  // the folders of this process's cgroup and of those above it
  std::map<std::string, ScheduleTimes> threads_;
  std::optional<Nanos> throttled_;
};

}  // namespace torchprof
