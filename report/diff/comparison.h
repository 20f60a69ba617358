// Compares two runs: what changed from run A (before) to run B (after), and whether the change exceeds noise.
#pragma once

#include "report/diff/run_stats.h"

namespace torchprof {

struct Change {
  std::string name;
  Nanos before{};
  Nanos after{};
  double calls_before = 0;
  double calls_after = 0;

  [[nodiscard]] Nanos growth() const { return after - before; }
};

// For a kind of step, the times are medians, and the call counts are numbers of steps.
struct StepChange : Change {
  // The smallest change that remains after allowing for noise, as a fraction. At most one is positive.
  double min_slowdown = 0;
  double min_speedup = 0;
};

struct ChangeTable {
  std::string title;
  std::vector<Change> rows;  // the largest absolute changes, then one row that sums the rest
  std::string count_heading = "calls";
};

struct Comparison {
  std::string before;
  std::string after;
  std::string verdict;  // the headline sentence
  std::vector<StepChange> steps;
  std::vector<ChangeTable> tables;
  std::vector<Finding> new_findings;
  std::vector<Finding> fixed_findings;
  std::vector<std::string> notices;
};

// Throws std::runtime_error if the runs have no kind of step in common.
Comparison compare(const RunStats& before, const RunStats& after);

}  // namespace torchprof
