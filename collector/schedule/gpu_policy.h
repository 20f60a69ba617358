// Decides when a process needs GPU tracing: in each window, and just before it. CUPTI slows every launch, so
// it is not wanted at any other time.
#pragma once

#include "collector/schedule/window_plan.h"

namespace torchprof {

// kNever means that the schedule has no window left. `torchprof start` can still open one.
enum class GpuNeed : uint8_t { kNever, kLater, kNow };

// `window` is WindowPlan's decision, and `origin` is the time from which `delay=` counts.
GpuNeed gpu_need_at(const Schedule& schedule, const JobState& job, WindowReason window, Nanos origin);

}  // namespace torchprof
