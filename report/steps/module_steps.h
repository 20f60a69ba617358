// For a program with no marker: makes a step of each call of the outermost module that most operators are in.
#pragma once

#include "report/read/recording/process_record.h"

namespace torchprof {

// `operators` are the outermost ones of thread `tid`. Finds no steps unless a module is called again and
// again, and holds a good share of them. A call that `intact` cuts is left out.
Loop steps_from_modules(const std::vector<ModuleCall>& calls, int64_t tid,
                        const std::vector<const Span*>& operators, const IntervalSet& intact);

}  // namespace torchprof
