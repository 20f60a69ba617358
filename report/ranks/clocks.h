// Aligns the clocks of different hosts, for the merged trace. Every rank leaves an all-reduce at about the
// same time, so the median difference between those ends is the offset between two hosts' clocks.
#pragma once

#include "report/ranks/collectives.h"

namespace torchprof {

// Gives a clock to each rank that was added since the last call, from the ranks before it.
void align_clocks(Summary& summary);
// What the merged trace adds to an aligned rank's times.
Nanos clock_shift(const Summary& summary, const RankSummary& rank);

}  // namespace torchprof
