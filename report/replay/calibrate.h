// Turns the timing of the recorded steps into that of the mean step without the profiler.
#pragma once

#include "report/analyse/host/own_cost.h"
#include "report/replay/build_graph.h"

namespace torchprof {

struct CalibrationInput {
  const Profile& profile;
  const ReplayedSteps& steps;
  const std::optional<LoopFigures>& loop;
  const std::vector<StepRow>& rows;
  const RunPhases& phases;
  const OwnCost* own_cost = nullptr;  // null for a trace, whose profiler's cost is unknown
  std::optional<double> gpu_busy;     // see watched_busy_share()
};

Timing calibrate(const CalibrationInput& input, const BuiltGraph& built);

}  // namespace torchprof
