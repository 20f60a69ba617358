// Infers steps for a program with no marker: one step per call of the top-level module with most operators.
#pragma once

#include <span>

#include "report/model/profile.h"

namespace torchprof {

// The start or end of a call of a top-level module. See ModuleCallRecord.
struct ModuleCall {
  int64_t tid = 0;
  Nanos time{};
  uint64_t module = 0;
  std::string type;
  bool called_again = false;
};

// `operators` are the outermost operators of thread `tid`. Returns no steps unless one module is called at
// least three times and contains a third of `operators`. Skips calls that are not fully inside `intact`.
Loop steps_from_modules(std::span<const ModuleCall> calls, int64_t tid,
                        const std::vector<const Span*>& operators, const IntervalSet& intact);

}  // namespace torchprof
