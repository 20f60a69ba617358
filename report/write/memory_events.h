// Writes a trace's memory events.
#pragma once

#include "report/profile.h"
#include "report/write/trace_events.h"

namespace torchprof {

inline void add_memory_events(TraceEvents&, const Process&, int64_t /*pid*/) {}

}  // namespace torchprof
