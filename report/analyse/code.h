// Time by the program's own lines, modules and stacks.
#pragma once

#include "report/attribution.h"

namespace torchprof {

struct CodeFigures {};
inline CodeFigures describe_code(const Profile&, const Attribution&, const IntervalSet& /*typical_steps*/) {
  return {};
}

}  // namespace torchprof
