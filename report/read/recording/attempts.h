// A job that is restarted inside one command, as by torchrun --max-restarts, records each rank several times.
// This sorts a run's processes into attempts, so that one attempt's figures are never mixed with another's. A
// process that lives through a restart is in both attempts.
#pragma once

#include "report/read/recording/ranks.h"

namespace torchprof {

// Oldest first, and never empty. Each attempt has its recordings oldest first, as `recordings` must.
std::vector<std::vector<RecordingInfo>> split_into_attempts(const std::vector<RecordingInfo>& recordings);

// Says which of several attempts a report shows, counting from 1, and how the others ended.
std::string describe_attempts(const std::vector<std::vector<RecordingInfo>>& attempts, size_t shown);

}  // namespace torchprof
