#include "report/findings/evidence/waiting_for_work.h"

#include "report/model/listening.h"

namespace torchprof {

Nanos time_waiting_for_work(const RuleContext& context, const Interval& time) {
  if (!context.profile.loop.server.empty()) return length_within(time_without_batches(context.profile), time);
  const SampledProcess* process = context.profile.samples.main();
  if (process == nullptr) return {};
  const RunPhases& phases = context.phases;
  const Stacks& stacks = phases.stacks();
  Nanos listening{};
  Nanos busiest{};
  for (const SampledThread& thread : process->threads) {
    Nanos busy{};
    RunPhases::each_sample(&thread, {time}, [&](const Sample& sample, Nanos spent) {
      if (thread.tid == process->pid) {
        listening += listens(stacks, sample.stack, phases.trains()) ? spent : Nanos();
      } else if (phases.roles()[sample].in_model ||
                 (stacks[stacks.own_frame(sample.stack)].is_own() && !phases.roles().is_idle(sample))) {
        busy += spent;
      }
    });
    busiest = std::max(busiest, busy);
  }
  return std::max(listening - busiest, Nanos());
}

}  // namespace torchprof
