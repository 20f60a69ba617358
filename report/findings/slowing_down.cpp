// Finds steps that grow longer as the job goes on, steadily or in one jump that stays.
#include "report/analyse/host/time_lists.h"
#include "report/findings/evidence/sampled_loop.h"
#include "report/findings/rules.h"

namespace torchprof::rules::slowing_down {
namespace {

constexpr size_t kStretches = 6;
constexpr size_t kMinStepsInStretch = 4;
// A shared machine's speed alone can change by half. If other jobs arrive meanwhile, it can change by more.
constexpr double kMinRatio = 2;
constexpr double kMinRatioIfBusier = 3;
constexpr double kMinRiseInWaiting = 0.1;
constexpr double kMinShare = 0.15;
constexpr double kMinShareOfGrowth = 0.3;  // for one line to be named

// Consecutive steps, without the time that they waited for a core.
struct Stretch {
  std::span<const StepRow* const> steps;
  IntervalSet time;
  double waiting = 0;  // as a share
  Nanos usual{};
};

Stretch describe_stretch(const RunPhases& phases, std::span<const StepRow* const> steps) {
  Stretch stretch{steps, unite(transformed(steps, [](const StepRow* row) { return Interval(row->time); }))};
  stretch.waiting = share_of(phases.time_in(stretch.time, Cause::kCore), total_length(stretch.time));
  const std::vector<Nanos> lengths =
      transformed(steps, [](const StepRow* row) { return row->time.length(); });
  stretch.usual =
      std::min(median(lengths), std::chrono::duration_cast<Nanos>(mean(lengths) * (1 - stretch.waiting)));
  return stretch;
}

void blame_growth(const RuleContext& context, const Stretch& first, const Stretch& last, Finding& finding) {
  const RunPhases& phases = context.phases;
  const auto lines_in = [&](const Stretch& stretch) {
    LineTotals lines(phases.stacks());
    phases.each_sample(stretch.time, [&](const Sample& sample, Nanos time) { lines.add(sample, time); });
    return lines;
  };
  const LineTotals before = lines_in(first);
  const auto earlier = [&](const SampledLine& line) {
    return before.time_of(line.line) / std::ssize(first.steps);
  };
  const auto later = [&](const SampledLine& line) { return line.time / std::ssize(last.steps); };
  const std::vector<SampledLine> lines = lines_in(last).longest_first();
  const auto grown = std::ranges::max_element(
      lines, {}, [&](const SampledLine& line) { return later(line) - earlier(line); });
  finding.fix =
      "No single line explains the growth. Look for inputs that grow, or for a device that is throttled.";
  if (grown == lines.end() ||
      share_of(later(*grown) - earlier(*grown), last.usual - first.usual) < kMinShareOfGrowth)
    return;
  add_evidence(finding, "{} takes {} a step at the end, and {} at the start.", readable_frame(grown->line),
               readable_time(later(*grown)), readable_time(earlier(*grown)));
  blame(context, *grown, finding);
  const StackRole& role = phases.roles()[grown->longest];
  finding.fix =
      role.in_backward ? "The graph that backward() walks keeps growing. Call detach() on any state or total "
                         "that is carried from one step to the next."
      : role.task == StackTask::kDataLoader ? "Loading has become slower. Look for a cache that has "
                                              "filled up, or for later samples that are larger."
                                            : "This line's work grows with the steps. Look for a list, "
                                              "a dict or a tensor that is added to in every "
                                              "step and read here.";
}

}  // namespace

Findings find(const RuleContext& context) {
  const std::optional<LoopFigures>& loop = context.rank.loop;
  // Each token of a generation rightly costs more than the one before, and a server's load varies.
  if (!loop || context.phases.thread() == nullptr || context.rank.steps.front().batch != nullptr ||
      loop->kinds.front().name.starts_with("decode"))
    return {};
  std::vector<const StepRow*> steps;
  for (const StepRow& row : context.rank.steps) {
    if (loop->is_headline(row)) steps.push_back(&row);
  }
  if (steps.size() < kStretches * kMinStepsInStretch) return {};
  std::vector<Stretch> stretches;
  for (size_t i = 0; i < kStretches; ++i) {
    const size_t begin = i * steps.size() / kStretches;
    stretches.push_back(describe_stretch(
        context.phases, std::span(steps).subspan(begin, (i + 1) * steps.size() / kStretches - begin)));
  }
  const Stretch& first = stretches.front();
  const Stretch& last = stretches.back();
  // The slowdown must stay, so the last two stretches must both show it.
  const double ratio = share_of(std::min(last.usual, stretches.end()[-2].usual), first.usual);
  const bool is_busier = last.waiting - first.waiting > kMinRiseInWaiting;
  const bool is_steady = std::ranges::is_sorted(stretches, {}, &Stretch::usual);
  const Nanos excess = sum_of(stretches, [&](const Stretch& each) {
    return std::max(each.usual - first.usual, Nanos()) * std::ssize(each.steps);
  });
  if ((is_steady ? share_of(last.usual, first.usual) : ratio) < (is_busier ? kMinRatioIfBusier : kMinRatio) ||
      ratio * ratio < kMinRatio || excess < kMinSampledCost ||
      share_of_loop(context.rank.account, excess) < kMinShare)
    return {};

  Finding finding{.recoverable = excess};
  finding.title = fmt::format("Steps slow down from {} at the start to {} at the end.",
                              readable_time(first.usual), readable_time(last.usual));
  add_evidence(
      finding, "In each sixth of the run, a usual step takes {}.",
      fmt::join(transformed(stretches, [](const Stretch& each) { return readable_time(each.usual); }), ", "));
  blame_growth(context, first, last, finding);
  return {finding};
}

}  // namespace torchprof::rules::slowing_down
