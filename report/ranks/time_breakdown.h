// Breaks a rank's time down by activity, so that a late rank can be compared with the other ranks.
#pragma once

#include "report/ranks/collectives.h"

namespace torchprof {

// Returns the time per round within `time`, excluding the time that the rank is `blocked` in collectives.
std::vector<TimeShare> break_down_time(const Profile& profile, const Attribution& attribution,
                                       const RankSummary& rank, const IntervalSet& time,
                                       const IntervalSet& blocked, int64_t rounds);

// Returns a rank's time on the activity of `wanted`, or an upper bound if the breakdown was cut before it.
Nanos time_on(const std::vector<TimeShare>& breakdown, const TimeShare& wanted);

}  // namespace torchprof
