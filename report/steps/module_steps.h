// For a program with no marker: makes a step of each call of the outermost module that most operators are in.
#pragma once

#include <span>

#include "report/model/profile.h"

namespace torchprof {

// An edge of a call of an outermost module. See ModuleCallRecord.
struct ModuleCall {
  int64_t tid = 0;
  Nanos time{};
  uint64_t module = 0;
  std::string type;
  bool came_round = false;
};

// `operators` are the outermost ones of thread `tid`. Finds no steps unless a module is called again and
// again, and holds a good share of them. A call that `intact` cuts is left out.
Loop steps_from_modules(std::span<const ModuleCall> calls, int64_t tid,
                        const std::vector<const Span*>& operators, const IntervalSet& intact);

}  // namespace torchprof
