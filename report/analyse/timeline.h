// The stretches that the page's timeline shows.
#pragma once

#include "report/analyse/summary.h"

namespace torchprof {

inline std::shared_ptr<Timeline> cut_timeline(const Profile&, const Attribution&, const RankSummary&) {
  return {};
}

}  // namespace torchprof
