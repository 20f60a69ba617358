// The one engine that predicts. A Replay holds a rank's graph, timed as the mean step without the profiler. A
// change is an Edit of a copy of that timing, and its gain is the difference between two replays.
#pragma once

#include <functional>

#include "report/analyse/roof/device_calls.h"
#include "report/replay/calibrate.h"

namespace torchprof {

class Scenario;
using Edit = std::function<void(Scenario&)>;

// Which end of its range an edit takes for a figure that is uncertain.
enum class Outlook : uint8_t { kWorst, kLikely, kBest };

// Points into the profile.
class Replay {
 public:
  Replay(const CalibrationInput& input, const ProcessAttribution& source, const DeviceCalls& calls);

  [[nodiscard]] const Profile& profile() const { return profile_; }
  [[nodiscard]] const ProcessAttribution& source() const { return source_; }
  [[nodiscard]] const RunPhases& phases() const { return phases_; }
  [[nodiscard]] const ReplayedSteps& steps() const { return steps_; }
  [[nodiscard]] const Graph& graph() const { return built_.graph; }
  [[nodiscard]] const TaskSource& source_of(size_t task) const { return built_.sources[task]; }
  [[nodiscard]] const Timing& timing() const { return timing_; }
  // The operators' calls whose work is in the graph, in the order of their launch.
  [[nodiscard]] const std::vector<const DeviceCall*>& calls() const { return calls_; }
  [[nodiscard]] std::optional<uint32_t> task_of(const PlacedEvent& work) const;

  [[nodiscard]] bool has_steps() const { return steps_.has_steps; }
  // The mean step and the gap before it. For a program without steps, the whole time after its start-up.
  [[nodiscard]] Nanos step() const { return step_; }
  // The replay of the recorded steps, with their recorded lengths and the model's delays.
  [[nodiscard]] Nanos replayed_step() const { return replayed_step_; }
  // False if that replay is far from the recorded steps, so that the graph must lack some of their
  // dependencies.
  [[nodiscard]] bool is_trusted() const;
  // Turns a total over the graph into a figure per step.
  [[nodiscard]] Nanos per_step(Nanos total) const { return scaled(total, 1 / graph().steps); }

  [[nodiscard]] Timing edited(std::span<const Edit> edits, Outlook outlook = Outlook::kLikely) const;
  [[nodiscard]] Nanos predict(std::span<const Edit> edits, Outlook outlook = Outlook::kLikely) const;
  // Per step, and at least 0.
  [[nodiscard]] Nanos gain(const Edit& edit, Outlook outlook = Outlook::kLikely) const;

 private:
  const Profile& profile_;
  const ProcessAttribution& source_;
  const RunPhases& phases_;
  const ReplayedSteps& steps_;
  BuiltGraph built_;
  Timing timing_;
  std::vector<std::optional<uint32_t>> tasks_of_events_;
  std::vector<const DeviceCall*> calls_;
  Nanos replayed_step_;
  Nanos step_;
};

}  // namespace torchprof
