// summary.json. Scripts depend on its keys, so a key is never removed or given a new meaning.
#pragma once

#include "report/analyse/summary.h"

namespace torchprof {

std::string summary_json(const Summary& summary);

}  // namespace torchprof
