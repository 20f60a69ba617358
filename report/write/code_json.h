// summary.json's tables about code.
#pragma once

#include "report/write/rank_table.h"

namespace torchprof {

inline void write_code(Json& json, const Summary&) {
  json.array("lines", [] {});
  json.array("modules", [] {});
}

}  // namespace torchprof
