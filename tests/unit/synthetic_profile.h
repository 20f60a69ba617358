// Builds a single-threaded profile from a list of spans. Names that start with "aten::" are operators.
#pragma once

#include "report/model/profile.h"
#include "report/prepare/nesting.h"

namespace torchprof {

struct SyntheticSpan {
  std::string name;
  int64_t start;
  int64_t end;
};

inline Interval between(int64_t start, int64_t end) { return {Nanos(start), Nanos(end)}; }

inline Profile synthetic_profile(const std::vector<SyntheticSpan>& spans) {
  Profile profile;
  Process& process = profile.processes.emplace_back();
  Track& track = process.tracks.emplace_back();
  Interval extent = kNoTime;
  for (const auto& [name, start, end] : spans) {
    const SpanKind kind = name.starts_with("aten::") ? SpanKind::kOperator : SpanKind::kRange;
    track.spans.push_back({between(start, end), profile.names.intern(name, kind)});
    extent = hull(extent, track.spans.back());
  }
  nest_spans(process, profile.names);
  process.windows = {extent};
  return profile;
}

}  // namespace torchprof
