// The timeline's rows that say which code was running: module calls, Python samples and garbage collections.
#pragma once

#include "report/pipeline/timeline.h"

namespace torchprof {

struct CodeSlice : Interval {
  SliceKind kind{};
  std::string name;
  std::string module;
};

struct CodeRow {
  TimelineRow row;  // without slices
  std::vector<CodeSlice> slices;
};

// Covers the main process.
std::vector<CodeRow> code_rows(const Profile& profile, const ProcessAttribution& source,
                               const Interval& extent);

}  // namespace torchprof
