// What changed from one run to another, and whether that is more than noise.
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

// The times are medians, and the calls are how many steps those are of.
struct StepChange : Change {
  // As fractions, giving noise every benefit of the doubt. At most one is positive.
  double surely_slower = 0;
  double surely_faster = 0;
};

struct ChangeTable {
  std::string title;
  std::vector<Change> rows;  // the largest changes, either way; then one for the rest
};

struct Comparison {
  std::string before;
  std::string after;
  std::string verdict;  // a sentence
  std::vector<StepChange> steps;
  std::vector<ChangeTable> tables;
  std::vector<Finding> new_findings;
  std::vector<Finding> fixed_findings;
  std::vector<std::string> notices;
};

// Throws std::runtime_error if the two have nothing to compare.
Comparison compare(const Side& before, const Side& after);

}  // namespace torchprof
