// From 13.5, CUPTI can serve several subscribers, each with records of its own, through its "_v2" functions.
// The first subscriber fixes that choice for the process, and the older functions then fail. Choosing it
// would break the program's torch.profiler, so torchprof only joins where another client has chosen it.
#pragma once

#include "shim/cuda/cupti_library.h"

namespace torchprof {

// Returns functions that act on a subscription of torchprof's own, or nullopt if CUPTI is not being shared.
std::optional<Cupti> as_one_of_several(const Cupti& cupti);

}  // namespace torchprof
