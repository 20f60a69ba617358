// Decides when CUPTI tracing is on. Tracing has overhead, and enabling it a second time has known bugs, so it
// is enabled once, just before the first window, and disabled once, after the last. GPU activity between
// windows is traced and then discarded.
#pragma once

#include "collector/schedule/window_plan.h"

namespace torchprof {

// A process only moves forwards through these phases, unless it turns out to be a rank that RANKS excludes.
enum class GpuPhase : uint8_t { kNotYet, kCapturing, kOver };

// `window` is WindowPlan's decision, and `origin` is the time from which `delay=` counts.
GpuPhase next_gpu_phase(GpuPhase phase, const Schedule& schedule, const JobState& job, WindowReason window,
                        Nanos origin);

// CUPTI 13.0 before its first update can deadlock when kernel tracing is disabled.
constexpr bool can_disable_cupti(uint32_t version) { return version != 130000; }

}  // namespace torchprof
