// Some of summary.json's tables grow with the length of a run. The page gets a bounded part of each, so that
// it opens quickly even after a week-long run.
#pragma once

#include "report/results/summary.h"

namespace torchprof {

// Removes rows from the summary, and adds a notice wherever a reader of the page would miss them.
void limit_for_page(Summary& summary);

// For a rank whose tables were dropped, the page shows only how its processes ended and their open spans.
void keep_only_endings(RankSummary& rank);

}  // namespace torchprof
