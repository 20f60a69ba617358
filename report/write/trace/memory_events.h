// Writes allocations, frees and out-of-memory errors to a trace, in Kineto's format.
#pragma once

#include "report/model/profile.h"
#include "report/write/trace/trace_events.h"

namespace torchprof {

void add_memory_events(TraceEvents& events, const Process& process, int64_t pid);

}  // namespace torchprof
