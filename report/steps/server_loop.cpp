#include "report/steps/server_loop.h"

#include "collector/recording/server_steps.h"

namespace torchprof {

void describe_server_loop(const Process& process, const Names& names, Loop& loop) {
  std::map<std::pair<int64_t, Nanos>, NameIndex> ranges;
  NameCache server_steps(names, server_step_of);
  const ServerStep* server = server_step_of(loop.marker);
  if (server == nullptr && loop.source != StepSource::kNamed) return;
  for (const Track& track : process.tracks) {
    for (const Span& span : track.spans) {
      if (server_steps[span.name] != nullptr) ranges.try_emplace({track.tid, span.start}, span.name);
    }
  }
  for (Step& step : loop.steps) {
    const auto range = ranges.find({step.tid, step.start});
    if (range == ranges.end()) continue;
    server = server_steps[range->second];
    if (step.batch == nullptr) step.batch = batch_named(names[range->second].text);
  }
  if (server == nullptr) return;
  loop.server = server->product;
  if (loop.source == StepSource::kNamed) return;
  loop.source = StepSource::kRepeatedRange;
  loop.marker = server->pattern;
}

}  // namespace torchprof
