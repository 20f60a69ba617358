// Each thread's time inside and outside operators, and the spans that were still open when recording ended.
#pragma once

#include "report/model/profile.h"

namespace torchprof {

struct ThreadTotals {
  int64_t tid = 0;
  std::string name;
  uint64_t spans = 0;
  Nanos in_operators{};
  Nanos outside_operators{};            // from the first span to the last; ranges are not operators
  std::vector<std::string> open_spans;  // outermost first
};

// The main thread comes first. That is the process's initial thread if it has spans, else the busiest one.
std::vector<ThreadTotals> total_threads(const Profile& profile, const Process& process);

}  // namespace torchprof
