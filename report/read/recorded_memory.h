// Turns a recording's memory records into the model's.
#pragma once

#include "report/read/process_record.h"
#include "report/read/recorded_stacks.h"

namespace torchprof {

inline void add_memory(const Recording&, const ClockLine&, const StackIndices&, ProcessRecord&, Profile&) {}
// Once the windows have been chosen.
inline void trim_memory(ProcessRecord&, Profile&) {}

}  // namespace torchprof
