#include "report/findings/rules.h"

namespace torchprof {

Findings find_slow_step(const Subject&) { return {}; }

}  // namespace torchprof
