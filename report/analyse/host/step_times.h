// When each step ran, as the user sees it: from the completion of the step before, until the host has left
// the step and the GPU has finished the work that the step launched. docs/reference/step-times.md has the
// method.
#pragma once

#include "report/analyse/host/step_kinds.h"
#include "report/attribute/attribution.h"

namespace torchprof {

// If the first work of a window starts this long after its launch, it was queued behind uncaptured work.
constexpr std::chrono::milliseconds kMaxDelayWhenIdle(1);

// The longest gap that is normal between queued kernels. Holistic Trace Analysis uses the same threshold.
constexpr std::chrono::microseconds kMaxGapBetweenKernels(30);

// A launch blocks once about this many launches are queued, which bounds how far the host can run ahead.
constexpr int64_t kLaunchQueueDepth = 1024;

struct StepTime : Interval {
  // The step has no GPU data, and the host left it sooner than the GPU can have finished it.
  bool estimated = false;
};

// Returns one entry for each of the profile's steps. Without GPU work, each is the host's time.
std::vector<StepTime> time_steps(const Profile& profile, const Attribution& attribution,
                                 const StepGroups& groups);

}  // namespace torchprof
