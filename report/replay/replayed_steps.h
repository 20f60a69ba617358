// Chooses the recorded time that the graph is built from: typical steps, up to a limit on the number of
// events.
#pragma once

#include "report/analyse/host/steps.h"
#include "report/analyse/samples/run_phases.h"

namespace torchprof {

struct ReplayedSteps {
  // False if the program has no steps, or if the windows hold only parts of steps.
  bool has_steps = false;
  int64_t tid = 0;   // of the loop
  IntervalSet time;  // the host's, with the gap before each step if steps have gaps; empty if nothing fits
  std::vector<const StepRow*> rows;
  double steps = 1;       // see Graph::steps
  Nanos recorded_step{};  // the mean of those steps, or all the recorded time of a program without steps
  Nanos gap{};            // the mean time between two steps in the whole run, without validation
};

ReplayedSteps choose_replayed_steps(const Profile& profile, const ProcessAttribution& source,
                                    const std::optional<LoopFigures>& loop, const std::vector<StepRow>& rows,
                                    const RunPhases& phases);

}  // namespace torchprof
