// The timeline's rows that say which code was running: requests, module calls, Python samples and garbage
// collections.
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

// The critical path of a step with GPU work: one row for its parts on the host, and one for those on the GPU.
std::vector<CodeRow> critical_path_rows(const Replay& replay, const Interval& step);

}  // namespace torchprof
