// Finds the steps of a process that has no step records, as in an imported trace. The spans are replayed
// through the same StepFinder that runs inside a profiled job, so both follow the same rules.
#pragma once

#include "report/model/profile.h"

namespace torchprof {

// `marker` is the pattern of TORCHPROF_STEP, or empty. The process must have its windows.
Loop replay_markers(const Process& process, const Names& names, const std::string& marker);

}  // namespace torchprof
