// What a rank spent its own time on, in the terms in which a late rank is compared with the others.
#pragma once

#include "report/ranks/collectives.h"

namespace torchprof {

// Per round, within `time`. A rank does nothing of its own while it is `blocked` in a collective.
std::vector<TimeShare> break_down_time(const Profile& profile, const Attribution& attribution,
                                       const RankSummary& rank, const IntervalSet& time,
                                       const IntervalSet& blocked, int64_t rounds);

// A rank's time on the same thing as `wanted`. If that fell off the end of its list, the most that it can be.
Nanos time_on(const std::vector<TimeShare>& breakdown, const TimeShare& wanted);

}  // namespace torchprof
