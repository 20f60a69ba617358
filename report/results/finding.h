// Something that is worth fixing. docs/reference/findings.md gives each rule and its thresholds.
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

// All of its text is plain, and in whole sentences.
struct Finding {
  std::string id;
  std::string title;
  std::vector<std::string> evidence;
  std::string fix;
  // What the fix would win back: over the whole run, and where it recurs in every step, in one. Nothing if no
  // time is at stake, or it cannot be estimated.
  std::optional<Nanos> recoverable;
  std::optional<Nanos> recoverable_per_step;
  int rank = 0;
  std::vector<int> other_ranks;  // that have the same
  std::optional<Frame> line;
  std::optional<TimelineLocation> location;
  std::optional<int64_t> step;
};

}  // namespace torchprof
