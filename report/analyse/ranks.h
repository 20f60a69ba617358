// Compares the ranks.
#pragma once

#include "report/analyse/summary.h"

namespace torchprof {

inline void add_collectives(const Profile&, const Attribution&, RankSummary&) {}
// Adds to the ranks' findings.
inline void compare_ranks(Summary&) {}
// Leaves only what the page shows of a run with many ranks.
inline void thin_ranks(Summary&) {}

}  // namespace torchprof
