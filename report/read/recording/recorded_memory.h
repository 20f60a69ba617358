// Reads a recording's memory records into the profile.
#pragma once

#include "report/read/recording/process_record.h"
#include "report/read/recording/recorded_stacks.h"

namespace torchprof {

void add_memory(const Recording& recording, const ClockLine& clock, const StackIndices& stacks,
                ProcessRecord& record);
// Keeps only the memory events inside the process's windows. Call after the windows are chosen.
void trim_memory(ProcessRecord& record, Profile& profile);

}  // namespace torchprof
