// Compares two runs: what changed from run A (before) to run B (after), and whether the change exceeds noise.
#pragma once

#include "report/diff/run_stats.h"
#include "report/diff/step_change.h"

namespace torchprof {

struct Change {
  std::string name;
  Nanos before{};
  Nanos after{};
  double calls_before = 0;
  double calls_after = 0;

  [[nodiscard]] Nanos growth() const { return after - before; }
};

struct ChangeTable {
  std::string title;
  std::vector<Change> rows;  // the largest absolute changes, then one row that sums the rest
  std::string count_heading = "calls";
};

struct Comparison {
  std::string before;
  std::string after;
  Verdict verdict;
  std::vector<StepChange> steps;
  std::vector<ChangeTable> tables;
  std::vector<Finding> new_findings;
  std::vector<Finding> fixed_findings;
  std::vector<std::string> notices;
};

// `limit` is the largest acceptable slowdown, as a fraction. Throws std::runtime_error if only one run has
// steps.
Comparison compare(const RunStats& before, const RunStats& after, std::optional<double> limit);

}  // namespace torchprof
