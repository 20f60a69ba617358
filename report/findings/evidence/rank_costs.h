// Expresses a total over the compared rounds per step, for the findings about collectives.
#pragma once

#include "report/ranks/rank_comparison.h"

namespace torchprof {

// The mean per step, or the total itself for a program without steps.
inline Nanos per_step_or_total(const RankCollectives& rank, Nanos total, int64_t rounds) {
  return rank.has_steps ? total / rounds : total;
}

inline std::string_view per_step_words(const RankCollectives& rank) {
  return rank.has_steps ? "per step" : "in total";
}

}  // namespace torchprof
