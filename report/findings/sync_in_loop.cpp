#include "report/findings/rules.h"

namespace torchprof {

Findings find_sync_in_loop(const Subject&) { return {}; }

}  // namespace torchprof
