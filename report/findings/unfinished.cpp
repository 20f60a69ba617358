#include "report/findings/rules.h"

namespace torchprof {

Findings find_unfinished(const Subject&) { return {}; }

}  // namespace torchprof
