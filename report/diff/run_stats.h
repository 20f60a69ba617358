// The statistics that `torchprof diff` keeps for each of its two runs. Times and call counts are per step, or
// cover the whole recording if the run has no steps.
#pragma once

#include "report/diff/step_change.h"
#include "report/model/source.h"
#include "report/results/finding.h"

namespace torchprof {

// An operator, a kernel or a source line.
struct Item {
  std::string name;
  Nanos time{};
  double calls = 0;
  // Equal for items that do the same work; empty if unknown. An operator's signature is its mean input size.
  // A line's signature is its function and operators, because an edit may change the line's number.
  std::string signature;
};

struct StepLengths {
  std::string name;
  // Step lengths in order, without warm-up. Recorded steps include the profiler's overhead; timed ones do
  // not.
  std::vector<Nanos> recorded;
  std::vector<Nanos> timed;
};

struct RunStats {
  std::string name;
  int rank = 0;
  size_t ranks = 0;
  std::string settings;            // the settings that affect the profiler's overhead
  std::vector<StepLengths> kinds;  // operators, kernels and lines describe the first kind
  StepLengths all_steps{"all steps"};
  StepLengths with_gaps{std::string(kStepsWithGaps)};  // of the first kind
  bool has_gaps = false;                               // that time is a noticeable part of the loop
  bool has_steps = false;
  bool has_items = false;  // false if the run has steps, but no typical step was recorded
  bool has_gpu_data = false;
  std::vector<Item> operators;  // self times, and one item for the time outside any operator
  std::vector<Item> kernels;
  std::vector<Item> lines;
  std::vector<Finding> findings;
};

// Times come from the first rank. Findings come from all ranks.
RunStats run_stats_of(const Source& source);

}  // namespace torchprof
