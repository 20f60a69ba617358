// Finds the steps of an imported trace. They come from its ProfilerStep ranges, unless the user names a
// marker or the trace has no such ranges; then the code in report/steps/ finds them.
#pragma once

#include "report/model/profile.h"

namespace torchprof {

// `marker` is the pattern of TORCHPROF_STEP, or empty. The main process must be nested and linked, and have
// its windows.
void add_trace_steps(const std::string& marker, Profile& profile);

}  // namespace torchprof
