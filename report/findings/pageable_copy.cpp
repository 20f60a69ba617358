#include "report/findings/rules.h"

namespace torchprof {

Findings find_pageable_copy(const Subject&) { return {}; }

}  // namespace torchprof
