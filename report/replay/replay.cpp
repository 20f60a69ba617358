#include "report/replay/replay.h"

#include "report/io/readable.h"
#include "report/replay/scenario.h"
#include "report/replay/simulate.h"

namespace torchprof {

Replay::Replay(const CalibrationInput& input, const ProcessAttribution& source, const DeviceCalls& calls)
    : profile_(input.profile),
      source_(source),
      phases_(input.phases),
      steps_(input.steps),
      built_(build_graph(input.profile.names, source, input.steps)),
      timing_(calibrate(input, built_)),
      tasks_of_events_(source.events().size()),

      replayed_step_(step_time(built_.graph, built_.timing)),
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
