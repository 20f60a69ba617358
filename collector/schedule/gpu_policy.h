// When CUPTI is on. It costs time while it is, and switching it on a second time has known faults, so it goes
// on once, just ahead of the first window, and off once, after the last. In between, what falls outside a
// window is discarded. All of that policy is here.
#pragma once

#include "collector/schedule/window_plan.h"

namespace torchprof {

// A process moves forwards through these, unless it turns out to be a rank that does not record.
enum class GpuPhase : uint8_t { kNotYet, kCapturing, kOver };

// `window` is what the plan has decided, and `origin` is where the clock schedule counts from.
GpuPhase next_gpu_phase(GpuPhase phase, const Schedule& schedule, const Situation& situation,
                        WindowReason window, Nanos origin);

// CUPTI 13.0 before its first update can deadlock when kernel tracing is disabled.
constexpr bool can_disable_cupti(uint32_t version) { return version != 130000; }

}  // namespace torchprof
