// Times Python's garbage collections, through a C function in gc.callbacks. The collecting thread only fills
// a slot of a ring, which the sampler empties.
#pragma once

#include <sys/types.h>

#include <optional>

#include "collector/sampling/sample_log.h"

namespace torchprof {

void watch_collections(ClockKind clock);  // needs the GIL
void forget_collections();                // in a forked child

// Only the sampler's thread may call these.
std::optional<GarbageCollection> next_collection();
bool is_collecting(uintptr_t pthread);

}  // namespace torchprof
