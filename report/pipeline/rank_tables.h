// A job may have a thousand ranks, and their tables do not all fit in memory or in the page. Most ranks'
// tables are freed once they are in summary.json.
#pragma once

#include "report/results/summary.h"

namespace torchprof {

// Frees a rank's tables, and keeps what the comparison and the list of ranks need.
void drop_tables(RankSummary& rank);
// Puts the tables back, from a second analysis of the same rank.
void restore_tables(RankSummary& rank, RankSummary again);

}  // namespace torchprof
