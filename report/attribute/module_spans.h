// Module calls as spans. Only operators are timed, so a call lasts from its first to its last operator.
#pragma once

#include "report/attribute/attribution.h"

namespace torchprof {

struct ModuleSpan : Interval {
  ModuleIndex module{};
  bool backward = false;
};

// They nest, and are in order of their start, with parents before their children.
std::vector<ModuleSpan> module_spans(const Profile& profile, const ProcessAttribution& source,
                                     uint32_t track);

}  // namespace torchprof
