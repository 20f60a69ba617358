// Says when the addresses in Python's frames may have changed their meaning. Within one era, no code is freed
// and no module changes its place, so a stack can be recognised from its frames alone. That spares reading
// each frame's code, which a large operator has usually just pushed out of the processor's caches.
#pragma once

#include "shim/python/api.h"

namespace torchprof {

extern constinit std::atomic<uint64_t> python_era;

// Call after a change, and before an address that it frees can be used again.
inline void begin_python_era() { python_era.fetch_add(1, std::memory_order_release); }

// From now on, each code object begins an era as it is freed. It needs the GIL. False if it cannot be done.
bool watch_code(const void* code_type);

}  // namespace torchprof
