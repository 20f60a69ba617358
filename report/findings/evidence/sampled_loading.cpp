#include "report/findings/evidence/sampled_loading.h"

#include <set>

namespace torchprof {
namespace {

constexpr std::chrono::milliseconds kMinLoadingTime(50);
constexpr double kMinMentionedShare = 0.1;
constexpr double kMinRestartShare = 0.2;
constexpr double kMinWaitShare = 0.4;

void each_worker_sample(const RuleContext& context, const IntervalSet& time, auto visit) {
  const StackRoles& roles = context.phases.roles();
  for (const SampledProcess& process : context.profile.samples.processes) {
    if (process.is_main) continue;
    RunPhases::each_sample(process.thread(process.pid), time, [&](const Sample& sample, Nanos spent) {
      if (!process.has_own_steps && !roles.is_idle(sample)) visit(sample, spent);
    });
  }
}

bool is_loading(const RunPhases& phases, const Sample& sample) {
  return phases.roles()[sample].task == StackTask::kDataLoader;
}

}  // namespace

std::optional<SampledLoading> explain_loading(const RuleContext& context, bool has_workers,
                                              Finding& finding) {
  const RunPhases& phases = context.phases;
  LineTotals totals(phases.stacks());
  if (has_workers) {
    each_worker_sample(context, phases.loop(), [&](const Sample& sample, Nanos time) {
      if (phases.roles()[sample].in_worker) totals.add(sample, time);
    });
  } else {
    phases.each_sample(phases.loop(), [&](const Sample& sample, Nanos time) {
      if (is_loading(phases, sample)) totals.add(sample, time);
    });
  }
  const std::vector<SampledLine> lines = totals.longest_first();
  if (lines.empty() || totals.total() < kMinLoadingTime) return std::nullopt;
  for (const SampledLine& line : first_n(lines, 3)) {
    if (&line != lines.data() && share_of(line.time, totals.total()) < kMinMentionedShare) break;
    add_evidence(finding, "{} of the time to make batches is spent {} at {}.",
                 readable_share(line.time, totals.total()), line.blocks() ? "waiting" : "computing",
                 readable_line(line));
  }
  finding.line = lines.front().line;
  finding.library = lines.front().library;

  const auto time_in = [&](ThreadState state) {
    return sum_of(lines, [state](const SampledLine& line) { return line.in(state); });
  };
  SampledLoading loading{lines.front(), time_in(ThreadState::kBlocked) * 2 > totals.total()};
  if (const std::optional<CpuFigures>& cpu = context.rank.account.cpu; cpu && cpu->cores > 0) {
    const bool is_starved = time_in(ThreadState::kWaitingForCore) * 3 > totals.total();
    loading.spare_cores = is_starved ? 0 : std::max(static_cast<int>(cpu->usable_cores()) - 1, 0);
  }
  return loading;
}

std::optional<Finding> find_worker_restarts(const RuleContext& context) {
  const RunPhases& phases = context.phases;
  const IntervalSet loading =
      phases.moments([&](const Sample& sample) { return is_loading(phases, sample); });
  // Each wait runs from the end of one epoch's workers to the first batch of the next.
  std::vector<Interval> starts =
      phases.moments([&](const Sample& sample) { return phases.roles()[sample].starts_workers; });
  for (const SampledProcess& process : context.profile.samples.processes) {
    const SampledThread* thread = process.is_main ? nullptr : process.thread(process.pid);
    if (thread == nullptr) continue;
    const auto in_worker = [&](const Sample& sample) { return phases.roles()[sample].in_worker; };
    if (const auto first = std::ranges::find_if(thread->samples, in_worker); first != thread->samples.end())
      starts.push_back({process.life.start, first->start + Nanos(1)});
  }
  if (context.profile.samples.processes.size() < 2) return std::nullopt;
  const IntervalSet started = unite(std::move(starts));
  IntervalSet waits = intersect(loading, phases.loop());
  std::erase_if(waits, [&](const Interval& wait) { return !touches(started, wait); });

  // Persistent workers would still have to make the epoch's first batch.
  LineTotals starting(phases.stacks());
  std::vector<Interval> producing;
  each_worker_sample(context, waits, [&](const Sample& sample, Nanos time) {
    if (phases.roles()[sample].makes_batch) {
      producing.push_back(sample);
    } else {
      starting.add(sample, time);
    }
  });
  const IntervalSet avoidable = subtract(waits, unite(std::move(producing)));
  const HostDelay avoided = delay_from(
      context, total_length(avoidable) - phases.time_in(avoidable, Cause::kCore),
      [avoidable](Scenario& scenario, Nanos per_step) { scenario.remove_data_wait(per_step, avoidable); });
  const Nanos delay = avoided.time;
  // One epoch's workers start in one step.
  std::set<const Step*> epochs;
  const std::vector<const Step*> steps = steps_in_time_order(context.profile.loop);
  for (const Interval& start : intersect(started, waits)) epochs.insert(step_at(steps, start.end));
  if (std::max(epochs.size(), waits.size()) < 2 || delay < 2 * kMinSampledCost ||
      share_of_loop(context.rank.account, delay) < kMinRestartShare)
    return std::nullopt;

  Finding finding{.fix =
                      "Pass persistent_workers=True to the DataLoader, so that its workers start only once."};
  finding.title = fmt::format("The loop waits for new DataLoader workers in each epoch, for {}.",
                              set_loop_saving(context, avoided, finding));
  add_evidence(finding, "After the first epoch, stopping and starting workers took {}.",
               readable_time(delay));
  LineTotals own(phases.stacks());
  phases.each_sample(waits, [&](const Sample& sample, Nanos time) { own.add(sample, time); });
  if (const std::vector<SampledLine> lines = own.longest_first(); !lines.empty())
    blame(context, lines.front(), finding);
  if (const std::vector<SampledLine> lines = starting.longest_first();
      !lines.empty() && lines.front().time * 2 > delay) {
    add_evidence(finding, "The new workers spend {} at {}.", readable_time(lines.front().time),
                 readable_line(lines.front()));
    if (lines.front().line.is_own()) blame(context, lines.front(), finding);
  }
  return finding;
}

std::optional<Finding> find_sampled_data_wait(const RuleContext& context) {
  const Account& account = context.rank.account;
  const HostDelay avoided =
      delay_from(context, account.time_of(Cause::kData),
                 [](Scenario& scenario, Nanos per_step) { scenario.remove_data_wait(per_step, {}); });
  const Nanos delay = avoided.time;
  if (delay < kMinSampledCost || delay < account.loop_steps * std::chrono::milliseconds(1) ||
      share_of_loop(account, delay) < kMinWaitShare)
    return std::nullopt;
  Finding finding;
  finding.title = fmt::format("The loop waits for data for {}.", set_loop_saving(context, avoided, finding));
  const std::optional<SampledLoading> in_workers = explain_loading(context, true, finding);
  const std::optional<SampledLoading> loading =
      in_workers ? in_workers : explain_loading(context, false, finding);
  if (!loading) return std::nullopt;
  finding.fix = loading->is_blocked
                    ? "Loading mostly waits, so give the DataLoader more workers."
                    : "Make this line faster. More workers will help only if each has a free core.";
  return finding;
}

}  // namespace torchprof
