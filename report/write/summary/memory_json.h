// summary.json's tables about memory.
#pragma once

#include "report/write/summary/rank_table.h"

namespace torchprof {

void write_memory(Json& json, const Summary& summary);

}  // namespace torchprof
