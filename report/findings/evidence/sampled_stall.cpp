#include "report/findings/evidence/sampled_stall.h"

namespace torchprof {
namespace {

constexpr double kMinShareOfExcess = 0.4;

void describe_collections(const RuleContext& context, const Step& step, Nanos excess, Finding& finding) {
  for (const Collections& each : context.profile.samples.main()->collections) {
    if (each.count == 1 && step.contains(each.middle()) && share_of(each.time, excess) >= kMinShareOfExcess)
      add_evidence(finding, "A garbage collection of generation {} took {}.", each.generation,
                   readable_time(each.time));
  }
}

}  // namespace

Nanos time_lost_to_other_jobs(const RuleContext& context, const Step& step) {
  const RunPhases& phases = context.phases;
  if (phases.thread() == nullptr) return {};
  const Nanos waiting = phases.time_in({step}, Cause::kCore);
  // An operator's thread spins or sleeps while another thread of its pool has no core.
  Nanos in_pool{};
  for (const CpuReading& reading : context.profile.samples.main()->cpu) {
    if (reading.record.busy_threads > 1 && touches({step}, reading)) in_pool += reading.record.waited;
  }
  return waiting + std::min(std::max(in_pool - waiting, Nanos()), phases.time_in({step}, Cause::kOperators));
}

Nanos longest_own_pause(const RuleContext& context, const Step& step) {
  const RunPhases& phases = context.phases;
  LineTotals lines(phases.stacks());
  phases.each_sample({step}, [&](const Sample& sample, Nanos time) {
    const Cause cause = phases.roles().cause_of(sample);
    const StackRole& role = phases.roles()[sample];
    if ((cause == Cause::kPython || cause == Cause::kBlocked) && !role.in_model && !role.in_backward &&
        (role.task == StackTask::kProgram || role.task == StackTask::kCheckpoint))
      lines.add(sample, time);
  });
  const std::vector<SampledLine> longest = lines.longest_first();
  return longest.empty() ? Nanos() : longest.front().time;
}

bool is_routine_collection(const RuleContext& context, const Step& step, Nanos excess) {
  const SampledProcess* process = context.profile.samples.main();
  if (process == nullptr) return false;
  int64_t younger = 0;
  for (const Collections& each : process->collections) {
    if (each.generation == kOldestGeneration && step.contains(each.middle()) && each.time * 2 > excess)
      return younger >= kYoungerPerFullCollection;
    younger = each.generation == kOldestGeneration ? 0 : younger + (each.generation == 1 ? each.count : 0);
  }
  return false;
}

bool is_spent_loading(const RuleContext& context, const Step& step, Nanos excess) {
  Nanos loading{};
  context.phases.each_sample({step}, [&](const Sample& sample, Nanos time) {
    if (context.phases.roles()[sample].task == StackTask::kDataLoader) loading += time;
  });
  return loading * 2 > excess;
}

void blame_stall(const RuleContext& context, const Step& step, Nanos excess, Finding& finding) {
  const RunPhases& phases = context.phases;
  const int64_t steps = context.rank.account.loop_steps;
  if (phases.thread() == nullptr) return;
  LineTotals slow(phases.stacks());
  LineTotals others(phases.stacks());
  phases.each_sample({step}, [&](const Sample& sample, Nanos time) { slow.add(sample, time); });
  phases.each_sample(subtract(phases.loop(), {step}),
                     [&](const Sample& sample, Nanos time) { others.add(sample, time); });
  const auto extra = [&](const SampledLine& line) {
    return line.time - others.time_of(line.line) / std::max<int64_t>(steps - 1, 1);
  };
  const std::vector<SampledLine> lines = slow.longest_first();
  const auto worst = std::ranges::max_element(lines, {}, extra);
  if (worst == lines.end() || share_of(extra(*worst), excess) < kMinShareOfExcess) return;

  const StackRole& role = phases.roles()[worst->longest];
  const bool in_operators = role.task == StackTask::kProgram && phases.roles().runs_operator(worst->longest);
  if (length_within(phases[RunPart::kValidation], step) * 2 > excess) {
    finding.fix = "This step includes validation. Validate less often, or on part of the data.";
  } else if (in_operators && context.profile.recorded(step)) {
    return;  // the step's own operators say more
  }
  std::vector<std::string> known = std::exchange(finding.evidence, {});
  add_evidence(finding, "The step {} for {} at {}.",
               in_operators      ? "ran operators"
               : worst->blocks() ? "waited"
                                 : "computed",
               readable_time(worst->time), readable_line(*worst));
  describe_collections(context, step, excess, finding);
  blame(context, *worst, finding);
  if (const std::optional<SampledLine> cause = cause_of_wait(context, *worst, {step})) {
    add_evidence(finding, "Meanwhile another thread or process spent {} at {}.", readable_time(cause->time),
                 readable_line(*cause));
    if (cause->line.users) blame(context, *cause, finding);
  } else if (!in_operators && role.task != StackTask::kDataLoader) {
    finding.fix = advice_for(context, *worst);
  }
  std::ranges::move(known, std::back_inserter(finding.evidence));
}

}  // namespace torchprof
