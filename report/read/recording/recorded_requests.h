// Reads a server's requests, and decides whether they are what the job does.
#pragma once

#include "report/read/recording/process_record.h"

namespace torchprof {

void add_requests(const Recording& recording, const ClockLine& clock, ProcessRecord& record);

// Adds one process's requests to the profile. Call it while the record still has its loop and all its spans.
void keep_requests(const ProcessRecord& record, Profile& profile);

}  // namespace torchprof
