// Totals for each operator and range, over all the threads and processes of a rank.
#pragma once

#include "report/profile.h"

namespace torchprof {

struct OperatorTotals {
  Name name;
  uint64_t count = 0;
  Nanos total{};  // a call inside another call of the same name adds nothing
  Nanos self{};   // less the time in the spans directly inside
};

// Largest self time first.
std::vector<OperatorTotals> total_operators(const Profile& profile);

}  // namespace torchprof
