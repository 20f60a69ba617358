// A finding is a problem worth fixing. docs/reference/findings.md gives each rule and its thresholds.
#pragma once

#include <optional>

#include "report/model/intervals.h"
#include "report/model/stacks.h"

namespace torchprof {

// Where to look on the timeline.
struct TimelineLocation {
  int64_t pid = 0;
  int64_t tid = 0;
  Interval time;
};

// All text in a finding is plain (no markup), and in whole sentences.
struct Finding {
  std::string id;
  std::string title;
  std::vector<std::string> evidence;
  std::string fix;
  // The time that the fix would save over the whole run, and per step if the problem recurs in every step.
  // Unset if the problem costs no time, or if the saving cannot be estimated.
  std::optional<Nanos> recoverable;
  std::optional<Nanos> recoverable_per_step;
  std::optional<double> step_share;  // recoverable_per_step as a share of the mean step
  int rank = 0;
  std::vector<int> other_ranks;  // the other ranks that have the same finding
  std::optional<Frame> line;     // the user's own, if the stack has one
  std::optional<Frame> library;  // where in an installed package that line spends the time
  std::string source;            // the text of `line`, if it could be read
  std::optional<TimelineLocation> location;
  std::optional<int64_t> step;
};

}  // namespace torchprof
