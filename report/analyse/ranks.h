// Compares the ranks.
#pragma once

#include "report/analyse/summary.h"

namespace torchprof {

inline void add_collectives(const Profile&, const Attribution&, RankSummary&) {}
// Adds to the ranks' findings.
inline void compare_ranks(Summary&) {}

}  // namespace torchprof
