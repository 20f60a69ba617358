// Compares the ranks. Waiting is a collective's length less its shortest among the ranks, so no figure
// depends on a common clock. docs/guides/ranks.md has the definitions.
#pragma once

#include "report/results/summary.h"

namespace torchprof {

// Keeps what the comparison needs of a rank, whose profile is about to go.
void add_collectives(const Profile& profile, const Attribution& attribution, RankSummary& rank);

// What to add to the latest rank's times to put them on the first host's clock. It is settled by a host's
// first rank, since each rank's trace is written before the next is read.
Nanos align_clocks(Summary& summary);

// Adds to the ranks' findings.
void compare_ranks(Summary& summary);

// Frees a rank's tables, and leaves what the comparison and the list of ranks need.
void drop_detail(RankSummary& rank);
// Gives them back, from a second reading of the rank.
void restore_detail(RankSummary& rank, RankSummary again);

// Leaves only what the page shows of a run with many ranks.
void thin_ranks(Summary& summary);

}  // namespace torchprof
