#include "report/replay/replay.h"

#include "report/io/readable.h"
#include "report/replay/scenario.h"
#include "report/replay/simulate.h"

namespace torchprof {

namespace {

// The host may enter a window with a lead over the GPU, and use it up there. So consecutive steps are
// replayed once, from the lead that they began with.
Nanos replay_as_recorded(const BuiltGraph& built, const ReplayedSteps& steps) {
  const Graph& graph = built.graph;
  if (steps.time.size() != 1 || steps.rows.empty()) return step_time(graph, built.timing);
  const StepRow& first = *steps.rows.front();
  const Nanos lead =
      std::max(first.time.start - first.gap_before.value_or(Nanos()) - steps.time.front().start, Nanos());
  Simulation simulation(graph, built.timing, 1);
  for (size_t i = 0; i < graph.tasks.size(); ++i) {
    const bool needs_gpu = !graph.tasks[i].on_host() || graph.tasks[i].kind == TaskKind::kWait;
    simulation.end_next_at(std::max(simulation.next_start(), needs_gpu ? lead : Nanos()) +
                           built.timing.tasks[i].length);
  }
  return scaled(simulation.lap_time() - lead, 1 / graph.steps);
}

}  // namespace

Replay::Replay(const CalibrationInput& input, const ProcessAttribution& source, const DeviceCalls& calls)
    : profile_(input.profile),
      source_(source),
      phases_(input.phases),
      steps_(input.steps),
      built_(build_graph(input.profile.names, source, input.steps)),
      timing_(calibrate(input, built_)),
      tasks_of_events_(source.events().size()),

      replayed_step_(replay_as_recorded(built_, input.steps)),
      step_(step_time(built_.graph, timing_)) {
  for (uint32_t task = 0; task < built_.sources.size(); ++task) {
    if (const PlacedEvent* work = built_.sources[task].work)
      tasks_of_events_[work - source.events().data()] = task;
  }
  for (const DeviceCall& call : calls.calls) {
    if (call.source == &source && task_of(call.first())) calls_.push_back(&call);
  }
}

std::optional<uint32_t> Replay::task_of(const PlacedEvent& work) const {
  return tasks_of_events_[&work - source_.events().data()];
}

bool Replay::is_trusted() const {
  constexpr double kMaxError = 0.25;
  return !graph().has_device_work ||
         std::abs(share_of(replayed_step_, steps_.recorded_step) - 1) <= kMaxError;
}

Timing Replay::edited(std::span<const Edit> edits, Outlook outlook) const {
  Scenario scenario(*this, outlook);
  if (timing_.host_is_assumed && outlook != Outlook::kLikely && !edits.empty())
    scenario.scale_tasks(
        [](const Task& task, const TaskSource& /*source*/) {
          return task.on_host() && task.kind != TaskKind::kFetch;
        },
        scenario.pick(1.1, 1, 0.6));
  for (const Edit& edit : edits) edit(scenario);
  return scenario.finish();
}

Nanos Replay::predict(std::span<const Edit> edits, Outlook outlook) const {
  return step_time(graph(), edited(edits, outlook));
}

Nanos Replay::gain(const Edit& edit, Outlook outlook) const {
  return std::max(step_ - predict({&edit, 1}, outlook), Nanos());
}

}  // namespace torchprof
