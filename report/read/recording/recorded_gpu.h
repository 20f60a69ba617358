// Reads a recording's GPU records into the profile, and adds notices about missing GPU data.
#pragma once

#include "report/read/recording/process_record.h"
#include "report/read/recording/recorded_stacks.h"

namespace torchprof {

void add_gpu_activity(const Recording& recording, const ClockLine& clock, const StackIndices& stacks,
                      ProcessRecord& record, Profile& profile);
// Keeps only the work launched inside the process's windows. Call after the windows are chosen.
void trim_gpu_activity(ProcessRecord& record, Profile& profile);

// Adds a notice if operators had inputs on a GPU, no GPU work arrived, and no other notice says why.
void check_for_missing_gpu_work(const ProcessRecord& record, Profile& profile);

}  // namespace torchprof
