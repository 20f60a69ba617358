// The chain of tasks that decides how long a step takes, and how far every other task is from being on it.
#pragma once

#include <map>
#include <string>

#include "report/replay/replay.h"

namespace torchprof {

enum class PathKind : uint8_t { kHost, kKernel, kCopy, kCommunication, kGap };
constexpr auto kPathKindNames =
    std::to_array<std::string_view>({"host", "kernel", "copy", "communication", "gap"});

struct PathRow {
  PathKind kind{};
  std::string name;
  std::string operator_name;  // empty if there is none
  std::optional<Frame> line;  // the user's own
  Nanos time{};
};

struct Slack {
  Nanos critical{};            // the time on the critical path
  Nanos least = Nanos::max();  // how much later the most urgent task could end without delaying a step
};

// A stretch of the critical path, at the times at which it was recorded.
struct PathStretch : Interval {
  bool on_host = false;
  std::string name;
};

// Times are per step.
struct CriticalPath {
  std::vector<PathRow>
      rows;  // longest first; they add up to Replay::step() and the profiler's cost in the mean
  std::map<std::string, Slack> kernels;
  std::map<std::pair<std::string, int>, Slack> lines;  // by the file and line of Stacks::users_frame()
  std::map<std::string, Nanos> modules;                // by full path, including submodules
};

CriticalPath find_critical_path(const Replay& replay, Nanos own_cost_in_mean);

// The part of the path that was recorded in `time`.
std::vector<PathStretch> path_within(const Replay& replay, const Interval& time);

// Says what takes most of a step with this timing, such as "the host".
std::string_view limit_of(const Graph& graph, const Timing& timing);

}  // namespace torchprof
