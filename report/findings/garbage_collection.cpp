// Finds a loop that Python's garbage collector keeps interrupting.
#include "report/findings/evidence/sampled_loop.h"
#include "report/findings/rules.h"

namespace torchprof::rules::garbage_collection {
namespace {

constexpr double kMinShare = 0.1;

}  // namespace

Findings find(const RuleContext& context) {
  const SampledProcess* process = context.profile.samples.main();
  if (process == nullptr) return {};
  const RunPhases& phases = context.phases;
  Nanos total{};
  Nanos longest{};
  Nanos in_full{};
  std::array<int64_t, kOldestGeneration + 1> counts{};
  for (const Collections& each : process->collections) {
    if (!begins_in(phases.loop(), {each.middle()})) continue;
    total += each.time;
    in_full += each.generation >= kOldestGeneration ? each.time : Nanos();
    longest = std::max(longest, each.time / std::max<int64_t>(each.count, 1));
    counts.at(std::min(each.generation, kOldestGeneration)) += each.count;
  }
  // Collections are timed by the clock on the wall, which includes any wait for a core.
  const Nanos starved = phases.time_in(phases.loop(), [](const Sample& sample) {
    return sample.collecting && sample.state == ThreadState::kWaitingForCore;
  });
  // A single collection is left to the slow-step rule.
  const Nanos recurring = total - std::max(longest, starved);
  if (recurring < kMinSampledCost || share_of_loop(context.rank.account, recurring) < kMinShare) return {};

  const HostDelay delay = delay_in_samples(context, total, &Sample::collecting);
  Finding finding{.min_share = kMinShare,
                  .is_minor = delay.time < kMinSampledCost ||
                              share_of_loop(context.rank.account, delay.time) < kMinShare};
  finding.title = fmt::format("Python's garbage collector stops the loop for {}.",
                              set_loop_saving(context, delay, finding));
  add_evidence(finding, "{} took {}, and {} took {}. The longest took {}.",
               counted(counts[kOldestGeneration], "full collection"), readable_time(in_full),
               counted(counts[0] + counts[1], "younger one"), readable_time(total - in_full),
               readable_time(longest));
  const bool is_forced =
      (counts[kOldestGeneration] - 1) * kYoungerPerFullCollection > counts[1] && in_full * 2 > total;
  const std::vector<LoopLine>& lines = context.rank.account.loop_lines;
  if (const auto line = std::ranges::find_if(lines, &LoopLine::is_collection); line != lines.end()) {
    add_evidence(finding, "The collections {} {}.", is_forced ? "are requested at" : "most often interrupt",
                 readable_line(*line));
    blame(context, *line, finding);
  }
  finding.fix =
      is_forced ? "Take gc.collect() out of the loop, or call it only once every few hundred steps."
      : in_full * 2 > total
          ? "Call gc.freeze() once the model and the data are set up, and keep fewer Python objects from "
            "step to step."
          : "Create fewer Python objects in each step, or collect less often with gc.set_threshold(100_000).";
  return {finding};
}

}  // namespace torchprof::rules::garbage_collection
