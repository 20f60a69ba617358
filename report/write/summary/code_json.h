// summary.json's tables about code: lines, modules and the flame graph.
#pragma once

#include "report/write/summary/rank_table.h"

namespace torchprof {

void write_code(Json& json, const Summary& summary);

}  // namespace torchprof
