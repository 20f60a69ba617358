// Tensor memory over time, and who held it.
#pragma once

#include "report/analyse/steps.h"
#include "report/attribution.h"

namespace torchprof {

struct MemoryFigures {};
inline MemoryFigures describe_memory(const Profile&, const Attribution&) { return {}; }

}  // namespace torchprof
