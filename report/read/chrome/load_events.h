// Reads the events of one rank's trace files into its profile.
#pragma once

#include "report/profile.h"
#include "report/read/chrome/survey.h"

namespace torchprof {

// Makes the processes, with nested tracks. The main process of every part counts as one and the same.
void load_events(const std::vector<TracePart>& parts, Profile& profile);

}  // namespace torchprof
