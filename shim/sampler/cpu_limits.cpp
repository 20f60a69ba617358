#include "shim/sampler/cpu_limits.h"

#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>

#include "collector/base/host.h"
#include "collector/base/text.h"

namespace torchprof {
namespace {

constexpr int kBusyDivisor = 10;    // a busy thread runs, or waits for a core, for a tenth of the time
constexpr int kStarvedDivisor = 5;  // rivals are counted once the threads wait for a fifth of the time
constexpr size_t kMaxProcesses = 2000;

// In a container, the cgroup's own folder is often mounted as the root, and its full path does not exist.
std::vector<std::string> find_cgroups() {
  std::vector<std::string> folders;
  const std::string memberships = read_small_file("/proc/self/cgroup");
  for (const std::string_view line : split(memberships, '\n')) {
    const std::vector<std::string_view> fields = split(line, ':');
    if (fields.size() < 3) continue;
    const bool is_unified = fields[1].empty();
    if (!is_unified && std::ranges::count(split(fields[1], ','), "cpu") == 0) continue;
    std::string_view path = line.substr(fields[0].size() + fields[1].size() + 2);
    for (bool more = true; more; path = path.substr(0, path.rfind('/'))) {
      more = path.size() > 1 && path.front() == '/';
      const std::string folder = (is_unified ? "/sys/fs/cgroup" : "/sys/fs/cgroup/cpu") + std::string(path);
      if (access((folder + "/cpu.stat").c_str(), R_OK) == 0) folders.push_back(folder);
    }
  }
  return folders;
}

// Version 2 has the quota and the period in one file, and version 1 in two. Returns 0 for no limit.
uint32_t millicores_of(const std::string& cgroup) {
  std::string text = read_small_file(cgroup + "/cpu.max");
  if (text.empty()) {
    text = std::string(trim(read_small_file(cgroup + "/cpu.cfs_quota_us"))) + " " +
           read_small_file(cgroup + "/cpu.cfs_period_us");
  }
  const std::vector<std::string_view> fields = split(trim(text), ' ');
  if (fields.size() != 2) return 0;
  const uint64_t quota = parse_number<uint64_t>(fields[0]).value_or(0);
  return static_cast<uint32_t>(quota * 1000 /
                               std::max<uint64_t>(parse_number<uint64_t>(fields[1]).value_or(0), 1));
}

Nanos throttled_time_of(const std::string& cgroup) {
  const std::string text = read_small_file(cgroup + "/cpu.stat");
  for (const std::string_view line : split(text, '\n')) {
    const int64_t value = parse_number<int64_t>(line.substr(line.find(' ') + 1)).value_or(0);
    if (line.starts_with("throttled_usec ")) return std::chrono::microseconds(value);
    if (line.starts_with("throttled_time ")) return Nanos(value);
  }
  return {};
}

}  // namespace

CpuMeter::CpuMeter(pid_t top) : top_(top), cgroups_(find_cgroups()) {}

CpuRecord CpuMeter::read(TickInterval time, Nanos length) {
  CpuRecord reading{head_of<CpuRecord>(Tag::kCpu), time};
  cpu_set_t cores{};
  if (sched_getaffinity(getpid(), sizeof cores, &cores) == 0)
    reading.cores = static_cast<uint32_t>(CPU_COUNT(&cores));
  add_threads(length, reading);
  add_quota(reading);
  if (reading.waited * kStarvedDivisor > length) add_rivals(cores, reading);
  return reading;
}

void CpuMeter::add_threads(Nanos length, CpuRecord& reading) {
  const std::string self = std::to_string(syscall(SYS_gettid));
  const auto earlier = std::exchange(threads_, {});
  for (const std::string& tid : names_in_folder("/proc/self/task")) {
    if (tid == self) continue;
    ++reading.threads;
    const auto now = parse_schedstat(read_small_file("/proc/self/task/" + tid + "/schedstat"));
    if (!now) continue;
    threads_[tid] = *now;
    const auto known = earlier.find(tid);
    const ScheduleTimes before = known != earlier.end() ? known->second
                                 : earlier.empty()      ? *now
                                                        : ScheduleTimes();
    reading.used += now->used - before.used;
    reading.waited += now->waited - before.waited;
    if ((now->used - before.used + now->waited - before.waited) * kBusyDivisor > length)
      ++reading.busy_threads;
  }
}

void CpuMeter::add_quota(CpuRecord& reading) {
  const std::string* tightest = nullptr;
  for (const std::string& cgroup : cgroups_) {
    const uint32_t quota = millicores_of(cgroup);
    if (quota == 0 || (tightest != nullptr && quota >= reading.quota_millicores)) continue;
    reading.quota_millicores = quota;
    tightest = &cgroup;
  }
  const auto total = tightest != nullptr ? std::optional(throttled_time_of(*tightest)) : std::nullopt;
  if (total && throttled_) reading.throttled = std::max(*total - *throttled_, Nanos());
  throttled_ = total;
}

void CpuMeter::add_rivals(const cpu_set_t& cores, CpuRecord& reading) const {
  const std::vector<std::string> names = names_in_folder("/proc");
  if (names.size() > kMaxProcesses) return;
  std::map<pid_t, ProcessStatus> processes;
  for (const std::string& name : names) {
    if (const std::optional<pid_t> pid = parse_number<pid_t>(name)) processes[*pid] = process_status(*pid);
  }
  for (const auto& [pid, status] : processes) {
    if (pid == getpid() || status.state != 'R' || CPU_ISSET(status.core, &cores) == 0) continue;
    pid_t ancestor = pid;
    for (size_t depth = 0; ancestor != top_ && processes.contains(ancestor) && depth < processes.size();
         ++depth)
      ancestor = processes.at(ancestor).parent;
    ++(ancestor == top_ ? reading.own_rivals : reading.other_rivals);
  }
}

}  // namespace torchprof
