// Gives an imported trace its steps. A trace has the steps of the profiler that wrote it, as ProfilerStep
// ranges, much as a recording has step records. Where it has none, or the user names a marker, report/steps/
// finds them.
#pragma once

#include "report/model/profile.h"

namespace torchprof {

// `marker` is the pattern of TORCHPROF_STEP, or empty. The main process must be nested and linked, and have
// its windows.
void add_trace_steps(const std::string& marker, Profile& profile);

}  // namespace torchprof
