// How far a rank has got in each of its process groups.
#pragma once

#include "collector/reader/process_state.h"
#include "report/model/intervals.h"
#include "report/model/stacks.h"

namespace torchprof {

// For a call that has not ended, `end` is when the rank was last seen.
struct LoggedCall : Interval {
  int64_t number = 0;   // counts the group's collectives from 1
  uint32_t serial = 0;  // counts the rank's calls in all its groups
  std::string kind;     // "all_reduce"
  std::string size;     // "1024 float"; empty if it is unknown, or may differ between ranks
  bool is_open = false;
  bool on_host = false;  // if false, the call's range ends once the collective is queued on the GPU
  int peer = 0;          // of a send or a receive, as a rank in the group
};

struct GroupProgress {
  std::string name;
  int ordinal = 0;  // among this rank's backends whose group has that name
  int rank = 0;
  int size = 0;
  std::vector<LoggedCall> latest;     // in order
  std::optional<LoggedCall> message;  // the latest send or receive

  [[nodiscard]] int64_t entered() const { return latest.empty() ? 0 : latest.back().number; }
};

struct RankProgress {
  int rank = 0;
  std::vector<GroupProgress> groups;
  ProcessState state;
  Nanos last_seen{};
  std::optional<Frame> line;  // where the rank has spent most time since its latest collective began
  std::optional<Frame> library;
};

}  // namespace torchprof
