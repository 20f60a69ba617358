// Aligns the clocks of different hosts, for the merged trace. Every rank leaves an all-reduce at about the
// same time, so the median difference between those ends is the offset between two hosts' clocks.
#pragma once

#include "report/ranks/collectives.h"

namespace torchprof {

// Returns what to add to the latest rank's times to put them on the first host's clock. A host's first rank
// settles the host's offset, because each rank's trace is written before the next rank is read.
Nanos align_clocks(Summary& summary);

}  // namespace torchprof
