#include "report/findings/evidence/sampled_loop.h"

namespace torchprof {

double share_of_loop(const Account& account, Nanos cost) {
  return share_of(cost, account.loop_time - account.time_of(Cause::kCore));
}

HostDelay delay_from(const RuleContext& context, Nanos cost,
                     const std::function<void(Scenario&, Nanos)>& remove) {
  if (cost < kMinSampledCost) return {};
  const int64_t steps =
      context.replay.has_steps() ? std::max<int64_t>(context.rank.account.loop_steps, 1) : 1;
  Edit edit = [=](Scenario& scenario) { remove(scenario, cost / steps); };
  const Nanos gain = context.replay.gain(edit);
  return {std::move(edit), gain * steps};
}

HostDelay delay_in_samples(const RuleContext& context, Nanos cost,
                           const std::function<bool(const Sample&)>& is_there) {
  if (cost < kMinSampledCost) return {};
  return delay_from(context, cost,
                    [seen = context.phases.moments(is_there)](Scenario& scenario, Nanos per_step) {
                      scenario.remove_host_time(per_step, seen);
                    });
}

std::string set_loop_saving(const RuleContext& context, const HostDelay& delay, Finding& finding) {
  finding.edit = delay.edit;
  return set_loop_saving(context.rank, delay.time, finding);
}

std::string set_loop_saving(const RankSummary& rank, Nanos cost, Finding& finding) {
  const Account& account = rank.account;
  finding.recoverable = cost;
  if (account.loop_steps == 0 || !rank.loop || !rank.loop->mean())
    return fmt::format("{} ({} of the time after start-up)", readable_time(cost),
                       readable_share(cost, account.loop_time));
  const Nanos step = *rank.loop->mean() + rank.gap_between_steps;
  const Nanos saving = std::min(cost / account.loop_steps, step);
  finding.recoverable_per_step = saving;
  finding.step_share = share_of(saving, step);
  return fmt::format("{} a step ({} of the loop)", readable_time(saving), readable_share(saving, step));
}

void blame(const RuleContext& context, const SampledLine& line, Finding& finding) {
  finding.line = line.line;
  finding.library = line.library;
  const Process& process = context.profile.main();
  const SampledThread* thread = context.phases.thread();
  if (thread == nullptr || finding.location) return;
  const auto is_there = [&](const Sample& sample) {
    return sample.stack != StackIndex::kNone &&
           is_same_line(line_of(context.phases.stacks(), sample.stack), line.line);
  };
  const IntervalSet shown = intersect(context.phases.moments(is_there), context.typical);
  if (!shown.empty())
    finding.location =
        TimelineLocation{process.pid, thread->tid, std::ranges::max(shown, {}, &Interval::length)};
}

std::string readable_line(const SampledLine& line) {
  return readable_frame(line.line) + (line.library ? ", inside " + readable_frame(*line.library) : "");
}

std::string advice_for(const RuleContext& context, const SampledLine& line) {
  const StackRole& role = context.phases.roles()[line.longest];
  if (role.task == StackTask::kCheckpoint)
    return "Save less often, or copy the state and write it in the background, as "
           "torch.distributed.checkpoint.async_save does.";
  if (role.task == StackTask::kImport) return "Move this import out of the loop, to the top of the program.";
  if (role.task == StackTask::kLoad) return "Load this once before the loop, or in a DataLoader's workers.";
  if (line.longest.collecting)
    return "Call gc.freeze() once the model and the data are set up, so that collections have less to scan.";
  if (line.blocks() && role.leaf == Leaf::kSocket)
    return "This line waits for the network. Make the call from a background thread, or only once every "
           "several steps.";
  if (line.blocks())
    return "This line waits and computes nothing. Make the call from a background thread, or only once every "
           "several steps.";
  return "This line computes outside PyTorch's operators. Do its work once before the loop, on whole tensors "
         "or "
         "arrays, or in a DataLoader's workers.";
}

LineTotals lines_of_others(const RuleContext& context, const IntervalSet& waits) {
  const RunPhases& phases = context.phases;
  LineTotals lines(phases.stacks());
  for (const SampledProcess& process : context.profile.samples.processes) {
    if (!process.is_main && process.has_own_steps) continue;
    for (const SampledThread& thread : process.threads) {
      // A thread that never wakes, such as a monitor that sleeps, is not what the loop waits for.
      if (&thread == phases.thread() ||
          (thread.samples.size() == 1 && thread.samples.front().time > total_length(phases.loop())))
        continue;
      RunPhases::each_sample(&thread, waits, [&](const Sample& sample, Nanos time) {
        if (!phases.roles().is_idle(sample)) lines.add(sample, time);
      });
    }
  }
  return lines;
}

std::optional<SampledLine> cause_of_wait(const RuleContext& context, const SampledLine& line,
                                         const IntervalSet& time) {
  const RunPhases& phases = context.phases;
  if (!line.blocks() || phases.roles()[line.longest].leaf != Leaf::kSynchronisation) return std::nullopt;
  const IntervalSet waits = intersect(time, phases.moments([&](const Sample& sample) {
    return phases.roles().is_idle(sample) && is_same_line(line_of(phases.stacks(), sample.stack), line.line);
  }));
  const std::vector<SampledLine> others = lines_of_others(context, waits).longest_first();
  if (others.empty() || others.front().time * 2 < total_length(waits)) return std::nullopt;
  return others.front();
}

}  // namespace torchprof
