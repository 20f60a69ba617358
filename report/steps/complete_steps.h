// Fills in what the recorder could not know about the steps, from the spans that it recorded.
#pragma once

#include "report/read/recording/process_record.h"

namespace torchprof {

// The process's spans must be nested and linked.
void complete_steps(ProcessRecord& record, Profile& profile);

}  // namespace torchprof
