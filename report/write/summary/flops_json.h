// summary.json's tables about FLOPs.
#pragma once

#include "report/write/summary/rank_table.h"

namespace torchprof {

// Writes `flops`, `shapes`, `range_flops` and `module_flops`.
void write_flops(Json& json, const Summary& summary);

}  // namespace torchprof
