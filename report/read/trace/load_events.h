// Reads the events of one rank's trace files into its profile.
#pragma once

#include "report/model/profile.h"
#include "report/read/trace/survey.h"

namespace torchprof {

// Keyed by tid and start. Separate from Process::cpu_times, because a step and a range can start together.
using StepCpuTimes = std::map<std::pair<int64_t, Nanos>, Nanos>;

// Creates the profile's processes, with nested tracks. The main processes of all parts merge into one.
StepCpuTimes load_events(const std::vector<TracePart>& parts, Profile& profile);

}  // namespace torchprof
