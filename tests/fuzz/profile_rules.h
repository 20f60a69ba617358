// The invariants of every profile, whether it was read from a recording or from a trace.
#pragma once

#include "collector/base/text.h"
#include "report/model/profile.h"
#include "tests/fuzz/target.h"

namespace torchprof {

inline void check(const Track& track, const Profile& profile) {
  for (const Span& span : track.spans) {
    require(span.start <= span.end, "a span does not end before it starts");
    if (span.parent == kNoParent) continue;
    const Span& parent = track.spans.at(span.parent);
    require(parent.start <= span.start && span.end <= parent.end, "a span lies within its parent");
  }
  for (const Span& span : track.spans) {
    const std::string& name = profile.names[span.name].text;
    require(name == valid_utf8(name), "names are valid UTF-8");
  }
}

inline void check(const Profile& profile) {
  for (const Process& process : profile.processes) {
    for (const Track& track : process.tracks) check(track, profile);
  }
  for (const Step& step : profile.loop.steps)
    require(step.start <= step.end && step.index >= 0, "a step's index and length are not negative");
}

}  // namespace torchprof
