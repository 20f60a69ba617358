// Finds the steps of a process that was not recorded with them, such as one in an imported trace. Its spans
// are replayed through the StepFinder that the preloaded library runs inside a job, so the same rules apply
// to both.
#pragma once

#include "report/model/profile.h"

namespace torchprof {

// `marker` is the pattern of TORCHPROF_STEP, or empty. The process must have its windows.
Loop replay_markers(const Process& process, const Names& names, const std::string& marker);

}  // namespace torchprof
