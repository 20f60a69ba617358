#include "report/findings/rules.h"

namespace torchprof {

Findings find_memory_near_limit(const Subject&) { return {}; }

}  // namespace torchprof
