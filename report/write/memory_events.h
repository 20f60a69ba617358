// Writes a trace's memory events, as Kineto does.
#pragma once

#include "report/profile.h"
#include "report/write/trace_events.h"

namespace torchprof {

void add_memory_events(TraceEvents& events, const Process& process, int64_t pid);

}  // namespace torchprof
