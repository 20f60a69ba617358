// A finding is a problem worth fixing. docs/reference/findings.md gives each rule and its thresholds.
#pragma once

#include <optional>

#include "report/model/intervals.h"
#include "report/model/stacks.h"
#include "report/replay/replay.h"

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
  // The least and the most that the likely saving could be, per step if there is such a figure.
  std::optional<std::pair<Nanos, Nanos>> range;
  int rank = 0;
  std::vector<int> other_ranks;  // the other ranks that have the same finding
  std::optional<Frame> line;     // the user's own, if the stack has one
  std::optional<Frame> library;  // where in an installed package that line spends the time
  std::string source;            // the text of `line`, if it could be read
  std::optional<TimelineLocation> location;
  std::optional<int64_t> step;

  // The fix as a change of the rank's graph. It points into the profile, so the pipeline clears it.
  Edit edit;
  double min_share = 0;   // of a step; a fix that gains less is not worth the user's time
  bool is_minor = false;  // the finding is not reported, but its fix may matter once others have been made
};

// One of the fixes that are worth making, in order.
struct PlanStep {
  std::string id;
  std::string fix;
  std::optional<Frame> line;
  bool is_reported = false;
  Nanos step{};  // with this fix and all earlier ones
  Nanos least{};
  Nanos most{};
  std::string limit;  // what then takes most of a step
};

}  // namespace torchprof
