#include "report/findings/rules.h"

namespace torchprof {

Findings find_memory_growth(const Subject&) { return {}; }

}  // namespace torchprof
