// How much the mean step changed between two runs, how sure that is, and what a limit on slowdowns makes of
// it. docs/guides/diff.md has the method. Every change is a fraction of run A's mean, and is positive if B is
// slower.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "collector/base/clock.h"

namespace torchprof {

// Even on a quiet machine, memory layout makes two runs of one program differ by this fraction.
constexpr double kProcessNoise = 0.02;

// Stands for a kind of step in the comparison that includes the time between steps.
constexpr std::string_view kStepsWithGaps = "from one step to the next";

struct StepChange {
  std::string kind;
  Nanos before{};  // the means
  Nanos after{};
  size_t steps_before = 0;
  size_t steps_after = 0;
  double spread = 0;   // half the width of the change's 95% interval, from the steps' own variation
  double machine = 1;  // the factor by which B's machine seems slower than A's
  double scatter = 0;  // as `spread`, but taking the steps as independent, so that a drift counts for little

  [[nodiscard]] double measured() const;
  // The range of the true change, allowing for the spread, the process and the machine.
  [[nodiscard]] double lowest() const;
  [[nodiscard]] double highest() const;
};

// Both lists are in the order in which the steps ran, and neither is empty.
StepChange measure_change(std::string kind, const std::vector<Nanos>& before, const std::vector<Nanos>& after,
                          double machine);

// From best to worst.
enum class GateResult : uint8_t { kPass, kInconclusive, kFail };

struct Verdict {
  GateResult gate{};  // always kPass if there is no limit
  std::string sentence;
};

// The first change is of the main kind of step. Without steps, it is of the whole recordings.
Verdict judge(const std::vector<StepChange>& changes, std::optional<double> limit, bool has_steps);

}  // namespace torchprof
