#include "report/diff/step_change.h"

#include <fmt/format.h>

#include <array>
#include <cmath>
#include <numeric>

#include "report/io/readable.h"

namespace torchprof {
namespace {

// Neighbouring steps are correlated, so the samples are the means of this many batches of consecutive steps.
constexpr size_t kMaxBatches = 10;
// With fewer steps, their spread says little, and two runs are assumed to differ by up to kFewStepsNoise.
constexpr size_t kMinSteps = 3;
constexpr double kFewStepsNoise = 0.25;
// A slowdown of this many times the limit fails even if the machine or a lack of steps could explain it.
constexpr double kSureFailure = 3;
// Without a limit, a change that is surely smaller than this counts as no change.
constexpr double kNoChange = 0.05;

// Student's t for a two-sided 95% interval, for 1 to 18 degrees of freedom.
constexpr std::array kStudentT = {12.71, 4.30, 3.18, 2.78, 2.57, 2.45, 2.36, 2.31, 2.26,
                                  2.23,  2.20, 2.18, 2.16, 2.14, 2.13, 2.12, 2.11, 2.10};

struct Mean {
  double value = 0;
  double variance = 0;  // of the mean itself
  double degrees_of_freedom = 1;
};

Mean mean_of(const std::vector<Nanos>& lengths, size_t max_batches) {
  const auto average = [&](size_t first, size_t last) {
    const Nanos total = std::accumulate(lengths.data() + first, lengths.data() + last, Nanos());
    return static_cast<double>(total.count()) / static_cast<double>(last - first);
  };
  Mean mean{average(0, lengths.size())};
  const size_t batches = std::min(lengths.size(), max_batches);
  if (batches < 2) return mean;
  mean.degrees_of_freedom = static_cast<double>(batches - 1);
  for (size_t i = 0; i < batches; ++i) {
    const size_t first = i * lengths.size() / batches;
    const size_t last = (i + 1) * lengths.size() / batches;
    const double weight = static_cast<double>(last - first) / static_cast<double>(lengths.size());
    mean.variance += weight * std::pow(average(first, last) - mean.value, 2) / mean.degrees_of_freedom;
  }
  return mean;
}

// Half the width of Welch's interval for the difference of two means.
double half_width(const Mean& a, const Mean& b) {
  const double variance = a.variance + b.variance;
  if (variance == 0) return 0;
  const double degrees =
      variance * variance /
      (a.variance * a.variance / a.degrees_of_freedom + b.variance * b.variance / b.degrees_of_freedom);
  const auto whole_degrees =
      static_cast<size_t>(degrees + 1e-9);  // rounded down, but for floating-point error
  return kStudentT.at(std::clamp<size_t>(whole_degrees, 1, kStudentT.size()) - 1) * std::sqrt(variance);
}

size_t fewest_steps(const StepChange& change) { return std::min(change.steps_before, change.steps_after); }

double run_noise(const StepChange& change) {
  return fewest_steps(change) < kMinSteps ? kFewStepsNoise : kProcessNoise;
}

GateResult apply_limit(const StepChange& change, double limit, bool is_main_kind) {
  // A rare kind of step, such as a single prefill, has no spread by which to judge it.
  const bool has_enough_steps = is_main_kind || fewest_steps(change) >= kMinSteps;
  const bool spread_explains_it =
      change.measured() <= std::min(change.spread, change.scatter) + kProcessNoise;
  if (change.lowest() > limit ||
      (change.measured() > kSureFailure * limit && has_enough_steps && !spread_explains_it))
    return GateResult::kFail;
  return change.highest() <= limit ? GateResult::kPass : GateResult::kInconclusive;
}

// Says how to find out on which side of `threshold` the change lies.
std::string what_would_settle(const StepChange& change, double threshold, bool has_steps) {
  if (!has_steps)
    return "Set TORCHPROF_STEP to name a step marker, so that each run has many times to compare.";
  if (fewest_steps(change) < kMinSteps)
    return fmt::format("Run at least {} such steps in each run to settle it.", kMaxBatches);
  const double margin = std::abs(change.measured() - threshold) - kProcessNoise;
  if (margin > change.spread || std::abs(change.machine - 1) > change.spread + kProcessNoise)
    return "Every operator changed speed alike, so run A and B again, one after the other on a quiet "
           "machine, to settle it.";
  if (margin <= 0) return "More steps cannot settle so small a difference: repeat both runs several times.";
  // The spread shrinks with the square root of the number of steps.
  const double steps = static_cast<double>(std::max(change.steps_before, change.steps_after)) *
                       std::pow(change.spread / margin, 2);
  return fmt::format("About {:.0f} steps in each run would settle it.", 10 * std::ceil(steps / 10));
}

std::string describe_change(const StepChange& change, std::string_view subject) {
  return fmt::format("{} takes {} in A and {} in B: {:.1f}% {} time (between {:+.1f}% and {:+.1f}%).",
                     subject, readable_time(change.before), readable_time(change.after),
                     100 * std::abs(change.measured()), change.measured() < 0 ? "less" : "more",
                     100 * change.lowest(), 100 * change.highest());
}

}  // namespace

double StepChange::measured() const { return share_of(after - before, std::max(before, Nanos(1))); }

double StepChange::lowest() const {
  return std::max(1 + measured() - spread, 0.0) / (1 + run_noise(*this)) / std::max(machine, 1.0) - 1;
}

double StepChange::highest() const {
  return (1 + measured() + spread) * (1 + run_noise(*this)) / std::min(machine, 1.0) - 1;
}

StepChange measure_change(std::string kind, const std::vector<Nanos>& before, const std::vector<Nanos>& after,
                          double machine) {
  const Mean a = mean_of(before, kMaxBatches);
  const Mean b = mean_of(after, kMaxBatches);
  return {std::move(kind),
          Nanos(std::llround(a.value)),
          Nanos(std::llround(b.value)),
          before.size(),
          after.size(),
          half_width(a, b) / std::max(a.value, 1.0),
          machine,
          half_width(mean_of(before, SIZE_MAX), mean_of(after, SIZE_MAX)) / std::max(a.value, 1.0)};
}

Verdict judge(const std::vector<StepChange>& changes, std::optional<double> limit, bool has_steps) {
  // The sentence is about the first kind of step that has the worst result.
  const StepChange* worst = changes.data();
  GateResult gate = GateResult::kPass;
  for (const StepChange& change : changes) {
    const GateResult result =
        limit ? apply_limit(change, *limit, &change == changes.data()) : GateResult::kPass;
    if (result > gate) std::tie(gate, worst) = std::pair(result, &change);
  }
  const std::string figures = describe_change(
      *worst, !has_steps                      ? "The whole recording"
              : worst->kind == kStepsWithGaps ? "The mean time from one step to the next"
              : std::ranges::count(changes, kStepsWithGaps, &StepChange::kind) + 1 == std::ssize(changes)
                  ? "The mean step"
                  : fmt::format("The mean step of the kind '{}'", worst->kind));
  if (!limit) {
    if (worst->lowest() > 0 || worst->highest() < 0) return {gate, figures};
    if (worst->lowest() >= -kNoChange && worst->highest() <= kNoChange)
      return {gate, "No change beyond noise. " + figures};
    const double threshold =
        std::abs(worst->measured()) > kNoChange ? 0 : std::copysign(kNoChange, worst->measured());
    return {gate, fmt::format("The comparison is inconclusive. {} {}", figures,
                              what_would_settle(*worst, threshold, has_steps))};
  }
  if (gate == GateResult::kInconclusive)
    return {gate, fmt::format("The comparison with the limit of {:g}% is inconclusive. {} {}", 100 * *limit,
                              figures, what_would_settle(*worst, *limit, has_steps))};
  if (gate == GateResult::kFail && worst->lowest() <= *limit)
    return {gate, fmt::format("B is over the limit of {:g}%. {} Noise could explain some of that, but a "
                              "measured slowdown of over {:g} times the limit fails.",
                              100 * *limit, figures, kSureFailure)};
  return {gate, fmt::format("B is {} the limit of {:g}%. {}", gate == GateResult::kFail ? "over" : "within",
                            100 * *limit, figures)};
}

}  // namespace torchprof
