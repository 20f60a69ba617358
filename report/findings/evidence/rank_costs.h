// Turns a total over the compared rounds into the figures and words of a finding about collectives.
#pragma once

#include "report/ranks/rank_comparison.h"

namespace torchprof {

// The mean per step, or the total itself for a program without steps.
inline Nanos per_step_or_all(const RankCollectives& rank, Nanos total, int64_t rounds) {
  return rank.has_steps ? total / rounds : total;
}

inline std::string_view per_step_words(const RankCollectives& rank) {
  return rank.has_steps ? "per step" : "in all";
}

// Fills in the time that a fix would save, from the cost in that many rounds.
inline void estimate_gain(const RankSummary& rank, Nanos cost, int64_t rounds, Finding& finding) {
  finding.recoverable = cost;
  if (!rank.collectives->has_steps) return;
  finding.recoverable_per_step = cost / rounds;
  finding.recoverable = cost / rounds * std::max(rank.loop->kinds.front().steps, rounds);
}

}  // namespace torchprof
