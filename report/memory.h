// Tensor memory's part of the model.
#pragma once

#include "report/intervals.h"
#include "report/stacks.h"

namespace torchprof {

struct MemoryActivity {};

}  // namespace torchprof
