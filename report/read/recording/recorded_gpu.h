// Reads a recording's GPU records into the model, and says what is missing from them and why.
#pragma once

#include "report/read/recording/process_record.h"

namespace torchprof {

void add_gpu_activity(const Recording& recording, const ClockLine& clock, ProcessRecord& record,
                      Profile& profile);
// Keeps the work that was launched in the process's windows, which must have been chosen.
void trim_gpu_activity(ProcessRecord& record, Profile& profile);

}  // namespace torchprof
