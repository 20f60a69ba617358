// summary.json's tables about flops.
#pragma once

#include "report/write/rank_table.h"

namespace torchprof {

inline void write_flops(Json& json, const Summary&) {
  json.array("shapes", [] {});
}

}  // namespace torchprof
