// Reconstructs module calls as spans. Only operators are timed, so a call runs from its first to its last.
#pragma once

#include "report/attribute/attribution.h"

namespace torchprof {

struct ModuleSpan : Interval {
  ModuleIndex module{};
  bool backward = false;
};

// The returned spans nest, and are sorted by start time, with parents before their children.
std::vector<ModuleSpan> module_spans(const Profile& profile, const ProcessAttribution& source,
                                     uint32_t track);

}  // namespace torchprof
