// Finds a training job that spends more time on validation than on its steps.
#include "report/findings/evidence/sampled_loop.h"
#include "report/findings/rules.h"

namespace torchprof::rules::validation_heavy {

Findings find(const RuleContext& context) {
  constexpr std::chrono::seconds kMinTime(1);
  const RunPhases& phases = context.phases;
  const IntervalSet& validation = phases[RunPart::kValidation];
  const Nanos total = total_length(validation);
  const Nanos training = total_length(phases[RunPart::kSteps]);
  if (total - phases.time_in(validation, Cause::kCore) < kMinTime || total <= training) return {};
  // Validation's own steps may have gaps between them, so a round ends only where a training step comes.
  int64_t rounds = 1;
  for (size_t i = 1; i < validation.size(); ++i)
    rounds += touches(phases[RunPart::kSteps], {validation[i - 1].end, validation[i].start}) ? 1 : 0;
  if (rounds < 2) return {};

  Finding finding{.recoverable = total / 2};
  finding.title = fmt::format("Validation takes {}, while the training steps take {}.", readable_time(total),
                              readable_time(training));
  add_evidence(finding, "Validation runs {}, for {} each.", counted(rounds, "time"),
               readable_time(total / rounds));
  LineTotals lines(phases.stacks());
  phases.each_sample(validation, [&](const Sample& sample, Nanos time) { lines.add(sample, time); });
  if (const std::vector<SampledLine> longest = lines.longest_first(); !longest.empty()) {
    add_evidence(finding, "{} of that time is at {}.", readable_share(longest.front().time, total),
                 readable_frame(longest.front().line));
    finding.line = longest.front().line;
  }
  finding.fix = "Validate less often, or on part of the data. The estimate is for half as much validation.";
  return {finding};
}

}  // namespace torchprof::rules::validation_heavy
