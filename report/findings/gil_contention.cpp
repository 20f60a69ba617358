// Finds a loop that waits for the GIL, which it must take back after every operator.
#include "report/findings/evidence/sampled_loop.h"
#include "report/findings/rules.h"

namespace torchprof::rules::gil_contention {

Findings find(const RuleContext& context) {
  constexpr double kMinShare = 0.15;
  // Threads that all run operators share the GIL by design, so the holders must mostly be plain Python.
  constexpr double kMaxOperatorShare = 0.1;
  const RunPhases& phases = context.phases;
  const Nanos waiting = context.rank.account.time_of(Cause::kGil);
  if (waiting < kMinSampledCost || share_of_loop(context.rank.account, waiting) < kMinShare) return {};

  LineTotals holders(phases.stacks());
  for (const SampledThread& thread : context.profile.samples.main()->threads) {
    if (&thread == phases.thread()) continue;
    Nanos holding{};
    Nanos in_models{};
    RunPhases::each_sample(&thread, phases.loop(), [&](const Sample& sample, Nanos time) {
      holding += sample.holds_gil ? time : Nanos();
      in_models += phases.roles().runs_operator(sample) ? time : Nanos();
    });
    if (share_of(in_models, holding) > kMaxOperatorShare) continue;
    RunPhases::each_sample(&thread, phases.loop(), [&](const Sample& sample, Nanos time) {
      if (sample.holds_gil && !sample.collecting) holders.add(sample, time);
    });
  }
  const std::vector<SampledLine> lines = holders.longest_first();
  if (lines.empty() || holders.total() * 2 < waiting) return {};

  const HostDelay delay = delay_in_samples(
      context, waiting, [&](const Sample& sample) { return phases.roles().cause_of(sample) == Cause::kGil; });
  Finding finding{.min_share = kMinShare,
                  .is_minor = delay.time < kMinSampledCost ||
                              share_of_loop(context.rank.account, delay.time) < kMinShare};
  finding.title = fmt::format("The loop waits for the GIL for {}, while another thread runs Python.",
                              set_loop_saving(context, delay, finding));
  for (const SampledLine& line : first_n(lines, 3)) {
    if (line.time * 10 >= lines.front().time)
      add_evidence(finding, "Another thread holds the GIL for {} at {}.", readable_time(line.time),
                   readable_line(line));
  }
  add_evidence(finding, "The loop gives up the GIL for each operator, and can wait 5 ms to get it back.");
  blame(context, lines.front(), finding);
  finding.fix = "Move this thread's work to another process, such as a DataLoader's worker.";
  return {finding};
}

}  // namespace torchprof::rules::gil_contention
