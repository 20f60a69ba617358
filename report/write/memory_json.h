// summary.json's tables about memory.
#pragma once

#include "report/write/rank_table.h"

namespace torchprof {

inline void write_memory(Json& json, const Summary&) {
  json.array("memory", [] {});
}

}  // namespace torchprof
