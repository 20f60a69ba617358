// A job that restarts within one command, as with torchrun --max-restarts, records each rank several times.
// This file splits a run's processes into attempts, so that figures from different attempts are never mixed.
// A process that survives a restart belongs to both attempts.
#pragma once

#include "report/read/recording/ranks.h"

namespace torchprof {

// Returns at least one attempt, oldest first. `recordings` must be oldest first, and keep that order.
std::vector<std::vector<RecordingInfo>> split_into_attempts(const std::vector<RecordingInfo>& recordings);

// Says which of several attempts a report shows, counting from 1, and how the others ended.
std::string describe_attempts(const std::vector<std::vector<RecordingInfo>>& attempts, size_t shown);

}  // namespace torchprof
