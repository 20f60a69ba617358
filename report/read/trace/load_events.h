// Reads the events of one rank's trace files into its profile.
#pragma once

#include "report/model/profile.h"
#include "report/read/trace/survey.h"

namespace torchprof {

// By tid and start. A step can start with a range, so they cannot share Process.cpu_times.
using StepCpuTimes = std::map<std::pair<int64_t, Nanos>, Nanos>;

// Makes the processes, with nested tracks. The main process of every part counts as one and the same.
StepCpuTimes load_events(const std::vector<TracePart>& parts, Profile& profile);

}  // namespace torchprof
