// Turns a recording's memory records into the model's.
#pragma once

#include "report/read/recording/process_record.h"
#include "report/read/recording/recorded_stacks.h"

namespace torchprof {

void add_memory(const Recording& recording, const ClockLine& clock, const StackIndices& stacks,
                ProcessRecord& record, Profile& profile);
// Once the windows have been chosen.
void trim_memory(ProcessRecord& record, Profile& profile);

}  // namespace torchprof
