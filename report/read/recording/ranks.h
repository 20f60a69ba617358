// Groups a run's recordings into processes, and its processes into ranks. A process without a rank, such as a
// DataLoader worker, takes the rank of its nearest ancestor that has one, or else rank 0.
#pragma once

#include <map>

#include "collector/reader/recording_reader.h"

namespace torchprof {

// One recording for each program that the process ran, since exec starts a new one. Oldest first.
using ProcessImages = std::vector<RecordingInfo>;

// Takes recordings oldest first. Each rank's main process comes first.
std::map<int, std::vector<ProcessImages>> group_by_rank(const std::vector<RecordingInfo>& recordings);

}  // namespace torchprof
