#include "report/findings/rules.h"

namespace torchprof {

Findings find_tensor_cores_unused(const Subject&) { return {}; }

}  // namespace torchprof
