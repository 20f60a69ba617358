#include "report/findings/rules.h"

namespace torchprof {

Findings find_launch_bound(const Subject&) { return {}; }

}  // namespace torchprof
