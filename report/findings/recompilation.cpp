#include "report/findings/rules.h"

namespace torchprof {

Findings find_recompilation(const Subject&) { return {}; }

}  // namespace torchprof
