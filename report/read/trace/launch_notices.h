// Notices about a torch.profiler trace whose kernel launches show that its GPU figures would mislead.
#pragma once

#include "report/model/profile.h"

namespace torchprof {

// Adds a notice if many launches have no kernel, and one if a launch stalled while the GPU was idle.
void add_launch_notices(Profile& profile);

}  // namespace torchprof
