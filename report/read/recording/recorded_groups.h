// Reads a process's latest collectives in each of its process groups.
#pragma once

#include "collector/reader/recording_reader.h"
#include "report/model/groups.h"

namespace torchprof {

std::vector<GroupProgress> read_groups(const Recording& recording, const ClockLine& clock);

}  // namespace torchprof
