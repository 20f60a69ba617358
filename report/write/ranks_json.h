// summary.json's tables about the ranks together.
#pragma once

#include "report/write/rank_table.h"

namespace torchprof {

inline void write_ranks(Json&, const Summary&) {}

}  // namespace torchprof
