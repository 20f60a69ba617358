// The arithmetic that operators did.
#pragma once

#include "report/analyse/operators.h"
#include "report/attribution.h"

namespace torchprof {

struct FlopFigures {};
// Also fills in the rows' `flops`.
inline FlopFigures count_flops(const Profile&, const Attribution&, const IntervalSet& /*typical_steps*/,
                               std::vector<OperatorTotals>&) {
  return {};
}

}  // namespace torchprof
