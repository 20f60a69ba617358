// Limits a thread's nesting depth and lane count, because analyses walk up through parents and each lane is a
// track. Deep nesting comes from unclosed ranges, so the innermost levels (the operators) are kept.
#pragma once

#include "report/model/profile.h"

namespace torchprof {

// Call after nest_spans(). Adds a notice if spans are dropped.
void limit_spans(Process& process, std::vector<std::string>& notices);

}  // namespace torchprof
