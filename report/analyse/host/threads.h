// What each thread did: its time inside and outside operators, and what it was inside at the end.
#pragma once

#include "report/model/profile.h"

namespace torchprof {

struct ThreadTotals {
  int64_t tid = 0;
  std::string name;
  uint64_t spans = 0;
  Nanos in_operators{};
  Nanos outside_operators{};            // between its first span and its last; a range is not an operator
  std::vector<std::string> open_spans;  // outermost first
};

// The process's main thread comes first: the one that it started with if that has spans, else the busiest.
std::vector<ThreadTotals> total_threads(const Profile& profile, const Process& process);

}  // namespace torchprof
