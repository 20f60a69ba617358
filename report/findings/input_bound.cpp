#include "report/findings/rules.h"

namespace torchprof {

Findings find_input_bound(const Subject&) { return {}; }

}  // namespace torchprof
