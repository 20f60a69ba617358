// Divides the mean step into data loading, the forward and backward passes, the optimizer, communication and
// the rest. While a GPU works, the time goes to the part that launched the work. Otherwise it goes to the
// part that the host is in. The parts add up to the mean. docs/reference/step-times.md has the rules.
#pragma once

#include "report/analyse/host/own_cost.h"

namespace torchprof {

enum class StepPart : uint8_t { kData, kForward, kBackward, kOptimizer, kCommunication, kOther };
constexpr auto kStepPartNames =
    std::to_array<std::string_view>({"data", "forward", "backward", "optimizer", "communication", "other"});

using StepParts = std::array<Nanos, kStepPartNames.size()>;  // indexed by StepPart

// Returns nothing if the loop has no mean step.
std::optional<StepParts> divide_mean_step(const Profile& profile, const Attribution& attribution,
                                          const LoopFigures& loop, const std::vector<StepRow>& rows,
                                          const OwnCost& own_cost);

// The part of a step's fetches that `gpu_time`, the GPU's work in a usual step, cannot have hidden.
Nanos exposed_fetch_time(const Names& names, const StepRow& step, Nanos gpu_time);

}  // namespace torchprof
