#include "report/findings/rules.h"

namespace torchprof {

Findings find_copy_in_loop(const Subject&) { return {}; }

}  // namespace torchprof
